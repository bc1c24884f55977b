// The part of a GPU queue that needs no driver: preparing launches, staging, and waiting.
//
// Each piece of work gets the next ticket once the driver has it. A waiter notes the latest ticket,
// and publishes it as completed when the driver agrees. Tickets tell which kernels are in flight,
// when borrowed memory can go back, and that an idle queue needs no driver call.
//
// A plugin supplies the submit calls, which never wait for earlier work. Its other methods that add
// work call noteSubmitted(), and its destructor begins with drain().
#pragma once

#include "plugins/common/gpu/gpu_device.h"
#include "plugins/common/gpu/launch_environment.h"
#include "plugins/common/rpc/rpc_server.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace ferry {

class DeferredCopies;

enum class CopyDirection : uint8_t { Upload, Download };

/// The host's side of one driver copy.
struct HostSide {
  HostAddress host;
  DeviceAddress alias; ///< Where the device sees it; null if it is pageable.
};

/// A launch as the driver gets it. The geometry is within the kernel's and the device's limits.
struct Dispatch {
  Geometry geometry;
  uint32_t groupMemory = 0; ///< Dynamic bytes; they fit beside the static ones.
  llvm::ArrayRef<std::byte> packed;
  llvm::ArrayRef<void *> pointers; ///< Used instead of `packed` when not empty.
  bool isPlain = false; ///< The program laid the arguments out, and may have padded them.
  bool isCooperative = false;
};

class GpuQueue : public Queue {
public:
  explicit GpuQueue(GpuDevice &device);
  ~GpuQueue() override;

  GpuDevice &device() const { return device_; }

  Error upload(DeviceAddress to, HostAddress from, size_t size, HostMemory memory) final;
  Error download(HostAddress to, DeviceAddress from, size_t size, HostMemory memory) final;
  Error launch(Kernel &kernel, const Launch &launch) final;
  Expected<bool> poll() final;
  Error wait() final;

  /// Uploads `bytes`, which are read at once, without waiting.
  Error uploadCopyOf(DeviceAddress to, llvm::ArrayRef<std::byte> bytes);
  /// Releases `allocation`, of this device, once the work queued so far is complete.
  void releaseLater(MemoryKind kind, Allocation allocation, size_t size);
  /// Adds a line for each kernel that is not known to be complete. Thread-safe.
  void describeKernelsInFlight(std::vector<std::string> &lines) const;

protected:
  /// The host side is pageable only as CopyRules::largestDirect allows, or is managed. A refusal of
  /// such memory is InvalidArgument, and the copy then goes through pinned chunks.
  virtual Error submitUpload(DeviceAddress to, HostSide from, size_t size) = 0;
  virtual Error submitDownload(HostSide to, DeviceAddress from, size_t size) = 0;
  virtual Error submitLaunch(GpuKernel &kernel, const Dispatch &dispatch) = 0;
  /// Whether the work submitted before the call is complete. Any thread may call these two.
  virtual Expected<bool> queryDriver() = 0;
  /// Sleeps until it is, or until the device is lost.
  virtual Error blockInDriver() = 0;

  /// Call when the driver has taken work that did not come through the submit calls.
  void noteSubmitted() {
    submitted_.store(submitted_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  /// The program can now add work behind our back, so every wait must ask the driver.
  void noteExposed() { isExposed_.store(true, std::memory_order_relaxed); }
  /// From now on, waits go straight to blockInDriver().
  void stopPolling() { polls_.store(false, std::memory_order_relaxed); }
  bool polls() const { return polls_.load(std::memory_order_relaxed); }
  /// Waits, whatever the outcome.
  void drain() { llvm::consumeError(wait()); }

  /// A fill for any pattern and alignment: one upload, then copies that double the filled part.
  Error fillByCopying(DeviceRange range, llvm::ArrayRef<std::byte> pattern);

private:
  friend class ChunkedCopy;
  friend class DeferredCopies;
  friend struct Chunks;
  friend struct HostCopy;
  using Ticket = uint64_t;

  struct Borrowed {
    Ticket ticket;
    Allocation allocation;
    size_t size;
    MemoryKind kind;
  };
  struct KernelInFlight {
    std::atomic<Ticket> ticket{0};
    std::atomic<const char *> name{nullptr};
    std::atomic<const char *> location{nullptr};
  };
  /// A fault names this many of a queue's latest kernels.
  static constexpr size_t kKernelsRemembered = 8;

  Error submit(CopyDirection direction, HostSide host, DeviceAddress device, size_t size);
  /// Bounds the memory that waits for releaseLater().
  Error waitIfBorrowed(size_t mostBytes);
  /// Pinned memory that earlier work in this queue may still be using. Never waits.
  Expected<Borrowed> borrowInOrder(size_t size);

  void assembleArguments(const Launch &launch, uint64_t environment, Dispatch &dispatch);
  KernelInFlight &noteLaunch(const GpuKernel &kernel, const Launch &launch);

  bool isIdle(Ticket latest) const;
  Error waitForAll();
  /// For an event of this queue. If that takes long, it waits for the whole queue.
  Error waitUntil(Event &event);
  Error pollThenBlock(llvm::function_ref<Expected<bool>()> query);
  [[gnu::cold]] void settleHostMemory();
  void noteCompleted(Ticket ticket);
  void doChores(Ticket completed);

  GpuDevice &device_;
  std::atomic<Ticket> submitted_{0};
  std::atomic<Ticket> completed_{0};
  std::atomic<bool> isExposed_{false};
  std::atomic<bool> polls_{true};
  std::atomic<bool> hasChores_{false};

  const std::shared_ptr<DeferredCopies> deferredCopies_;

  // Used only by the thread that adds work.
  LaunchEnvironment launchEnvironment_;
  llvm::SmallVector<uint64_t, 32> arguments_;
  std::vector<std::unique_ptr<Event>> chunkEvents_;
  uint64_t launchCount_ = 0;
  std::array<KernelInFlight, kKernelsRemembered> kernels_;

  // What is left to do when work completes.
  DriverMutex choresMutex_;
  std::vector<Borrowed> borrowed_ FERRY_GUARDED_BY(choresMutex_);
  std::atomic<size_t> borrowedBytes_{0};
  Ticket lastRpcKernel_ FERRY_GUARDED_BY(choresMutex_) = 0;
  RpcDemand rpcDemand_;
};

} // namespace ferry

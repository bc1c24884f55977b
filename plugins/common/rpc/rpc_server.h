// The host's side of the GPU libc: device code asks for printf, files, malloc and exit through
// mailboxes in pinned memory, and blocks until it is answered.
//
// Each image that holds a client has a server with a thread of its own. The thread polls while some
// queue holds an RpcDemand, and otherwise sleeps. Serving never waits for the device.
#pragma once

#include "plugins/common/elf_file.h"
#include "plugins/common/image_target.h"
#include "plugins/common/memory_driver.h"
#include "plugins/common/queue.h"

#include "llvm/ADT/ArrayRef.h"

#include <atomic>
#include <memory>

namespace ferry {

struct RpcDevice {
  MemoryDriver &memory;   ///< Gives the mailboxes (MemoryKind::Host) and the device's heap.
  uint32_t warpSize;      ///< Of the image's code.
  uint64_t residentWarps; ///< Each may hold a mailbox at once.
  DeviceKind kind = DeviceKind::Cuda;
};

class RpcServer {
public:
  static constexpr const char *kClientSymbol = "__llvm_rpc_client";
  /// LLVM 19's GPU libc has a pointer to its client here. Its protocol is not served, but most
  /// images that hold it never use it, so the first request is what ends the program.
  static constexpr const char *kOldClientSymbol = "__llvm_libc_rpc_client";
  using FindGlobal = llvm::function_ref<Expected<DeviceRange>(llvm::StringRef name)>;
  enum class Protocol : uint8_t { Current, Llvm19 };

  /// Null for an image that needs no server. Fails with Unsupported for an unknown client.
  static Expected<std::unique_ptr<RpcServer>> start(const ElfFile &image, const RpcDevice &device);
  /// For a client of `clientSize` bytes.
  static Expected<std::unique_ptr<RpcServer>> start(Protocol protocol, size_t clientSize,
                                                    const RpcDevice &device);

  /// Stops the thread and frees the memory. No kernel of the image may be running.
  virtual ~RpcServer() = default;

  /// Writes client() into the loaded image, and waits. Call it before any kernel or constructor.
  virtual Error install(FindGlobal findGlobal, Queue &queue) = 0;
  virtual llvm::ArrayRef<std::byte> client() const = 0;
};

/// Keeps the servers awake for the kernels of one queue. Thread-safe.
class RpcDemand {
public:
  ~RpcDemand() { drop(); }

  /// Call before launching a kernel of an image that has a server. It makes no system call unless
  /// the servers have gone to sleep.
  void raise();
  /// Call when all the queue's kernels are known to be complete, with no raise() since. It does
  /// not return if one of them has called exit or abort.
  void drop() {
    if (isRaised_.load(std::memory_order_relaxed)) [[unlikely]]
      dropRaised();
  }

private:
  void dropRaised();

  std::atomic<bool> isRaised_{false};
};

} // namespace ferry

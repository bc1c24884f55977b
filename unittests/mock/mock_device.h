// A device for testing the core. It runs work as late as the interface allows, or on a thread of
// its own. It poisons fresh and freed memory, ends the process on a copy outside live memory, and
// fails on request. Thread-safe, except that a test sets it up before anything uses it.
#pragma once

#include "platform/cpu/cpu.h"
#include "plugins/common/device.h"

#include <deque>
#include <functional>
#include <map>

namespace ferry::mock {

enum class Mode : uint8_t {
  Synchronous, ///< Like a CPU device.
  Lazy,        ///< Work runs only when somebody waits for it, on the waiter's thread.
  Threaded,    ///< Each queue has a thread.
};

enum class Fault : uint8_t {
  Once,    ///< One call fails. If that is a wait, the work before it is dropped.
  Lasting, ///< That call and all later ones fail, as when memory is exhausted or a device is lost.
};

inline constexpr uint8_t kFreshByte = 0xCB;
inline constexpr uint8_t kFreedByte = 0xDD;

[[noreturn]] void violation(const std::string &what);

class MockKernel final : public Kernel {
public:
  /// `global` is its image's variable.
  using Body = std::function<void(llvm::ArrayRef<uint64_t> words, uint8_t *global)>;

  explicit MockKernel(Body body, uint8_t *global = nullptr)
      : Kernel("mock"), body(std::move(body)), global(global) {}

  const Body body;
  uint8_t *const global;
};

class MockDevice final : public Device {
public:
  explicit MockDevice(Mode mode = Mode::Lazy, uint64_t memoryBytes = uint64_t{1} << 30);
  ~MockDevice() override;

  /// Every image has this kernel and this variable, under any name.
  MockKernel::Body imageKernel;
  std::vector<uint8_t> imageGlobal;
  /// Runs before each piece of queued work, on the thread that does it.
  std::function<void()> beforeWork;
  size_t alignment = kSmallPageSize;
  /// Prints a line for each injected failure, as the fake drivers do.
  bool announcesFailures = false;

  std::atomic<size_t> uploads{0}, downloads{0}, waits{0}, allocations{0}, pins{0};

  /// Makes the `ordinal`th call from now on fail, counting from 1. Frees are not counted.
  void failCall(uint64_t ordinal, Fault fault = Fault::Once);
  void stopFailing() { failingCall_ = 0; }
  bool hasFailed() const { return failingCall_ != 0 && calls_ >= failingCall_; }

  /// Pins as another library would.
  void pinForeign(HostRange range);
  size_t liveBlocks() const;
  size_t livePins() const;
  /// Empties the allocators' caches, and returns the blocks that are then still held.
  size_t blocksInUse();

  // For its queues and images.
  Mode mode() const { return mode_; }
  Error beginCall(const char *name, ErrorCode code = ErrorCode::DriverFailure);
  void checkLive(DeviceRange range, const char *user) const;

  Error checkImage(const ImageTarget &) const override { return Error::success(); }
  Error start() override { return Error::success(); }
  Expected<std::unique_ptr<Image>> openImage(const ImageTarget &, const ImageOptions &) override;
  Expected<std::unique_ptr<Queue>> createQueue() override;
  Expected<std::unique_ptr<Event>> createEvent(EventTiming) override;
  Geometry geometry(const Kernel &, const Launch &) const override { return {}; }
  Expected<uint32_t> bestTeamSize(Kernel &, size_t) override { return 1; }

  Expected<DeviceAddress> allocateRaw(MemoryKind kind, size_t size) override;
  Error freeRaw(MemoryKind kind, DeviceRange block) override;
  size_t allocationAlignment() const override { return alignment; }
  Expected<DeviceAddress> pinRaw(HostRange range) override;
  Error unpinRaw(HostRange range) override;
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress address) override;

  /// The device sees pinned memory at an address of its own, so a mix-up shows.
  static DeviceAddress aliasOf(HostAddress pinned) {
    return DeviceAddress(pinned.value() + (uintptr_t{1} << 60));
  }

private:
  struct RawBlock {
    DeviceRange range;
    MemoryKind kind;
    std::unique_ptr<uint8_t[]> storage;
  };
  struct Pin {
    HostRange range;
    bool isForeign;
  };

  const Mode mode_;
  std::atomic<uint64_t> calls_{0};
  uint64_t failingCall_ = 0;
  Fault fault_ = Fault::Once;

  mutable Mutex mutex_;
  std::map<DeviceAddress, RawBlock> blocksByEnd_ FERRY_GUARDED_BY(mutex_);
  uint64_t usedBytes_ FERRY_GUARDED_BY(mutex_) = 0;
  /// The latest freed blocks, kept so that a late user finds poison and not a new owner's data.
  std::deque<RawBlock> freed_ FERRY_GUARDED_BY(mutex_);
  std::vector<Pin> pinned_ FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry::mock

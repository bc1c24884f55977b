// One NVIDIA GPU. It works in the primary context, so its pointers are valid in CUDA runtime code
// and in libraries such as cuBLAS, and it never resets that context or changes its flags.
//
// The current context belongs to the thread, and the program may change it at any time, so every
// driver call goes through call(), attempt() or attemptOnHandle(). Thread-safe.
#pragma once

#include "plugins/common/held_blocks.h"
#include "plugins/common/undisturbed_thread.h"
#include "plugins/cuda/device_description.h"

#include <map>

/// Calls a driver function in the context of `device`, a CudaDevice, and gives an Error.
#define FERRY_CUDA_CALL(device, symbol, ...)                                                       \
  (device).call(#symbol, (device).driver().symbol, __VA_ARGS__)

namespace ferry::cuda {

class CudaDevice;

/// The host ranges that Ferry has registered. The driver registers a range once for all devices,
/// so they share it, and it stays until the last of them lets go.
struct Registrations {
  struct Registration {
    HostRange range;
    const CudaDevice *maker;
    uint64_t users;
  };
  using ByEnd = std::map<HostAddress, Registration>;

  /// The one that holds `address`, or the end.
  ByEnd::iterator find(HostAddress address) FERRY_REQUIRES(mutex) {
    auto found = byEnd.upper_bound(address);
    return found != byEnd.end() && found->second.range.contains(address) ? found : byEnd.end();
  }

  DriverMutex mutex;
  ByEnd byEnd FERRY_GUARDED_BY(mutex);
};

class CudaDevice final : public GpuDevice {
public:
  CudaDevice(const Driver &driver, Registrations &registrations, DeviceDescription description);

  const Driver &driver() const { return driver_; }
  const CudaLimits &limits() const { return limits_; }
  Context context() const { return context_; }
  Location location() const { return {kOnDevice, static_cast<int>(properties().index)}; }

  /// Makes the context current and calls `function`. The result is for check().
  template <typename... Parameters, typename... Arguments>
  Result attempt(Result (*function)(Parameters...), Arguments... arguments) const {
    assertMayCallDriver();
    if (isLost()) [[unlikely]]
      return kDeinitialized;
    Result result = UndisturbedThread::hasState(context_) ? kSuccess : makeCurrent();
    return result == kSuccess ? function(arguments...) : result;
  }

  /// As attempt(), for waiting on a stream or an event, or recording one. The driver takes the
  /// context from the handle, so ours is made current only if it refuses.
  template <typename... Handles>
  Result attemptOnHandle(Result (*function)(Handles...), Handles... handles) const {
    assertMayCallDriver();
    if (isLost()) [[unlikely]]
      return kDeinitialized;
    Result result = function(handles...);
    if (result == kInvalidContext || result == kInvalidHandle) [[unlikely]]
      return attempt(function, handles...);
    return result;
  }

  /// A sticky error, or the driver's exit, loses the device.
  Error check(const char *function, Result result) {
    return result == kSuccess ? Error::success() : failure(function, result);
  }

  /// The driver needs memory of its own for modules, stacks and streams. If it has none, the caches
  /// are emptied and the call is repeated.
  template <typename... Parameters, typename... Arguments>
  Error call(const char *name, Result (*function)(Parameters...), Arguments... arguments) {
    Result result = attempt(function, arguments...);
    if (result == kOutOfMemory) [[unlikely]] {
      emptyCaches();
      result = attempt(function, arguments...);
    }
    return check(name, result);
  }

  /// Turns the result of a query into "is it complete?".
  Expected<bool> checkQuery(const char *function, Result result) {
    if (result == kSuccess || result == kNotReady) [[likely]]
      return result == kSuccess;
    return failure(function, result);
  }

  /// Lets copies from `peer` bypass the host, where the hardware can.
  void reachPeer(const CudaDevice &peer);

  /// The host functions that are queued and have not returned. One may be waiting for any thread of
  /// the program, so until they have, no thread may wait for the whole device.
  std::atomic<uint32_t> &hostFunctions() { return hostFunctions_; }

  Error checkImage(const ImageTarget &image) const override;
  Expected<std::unique_ptr<Image>> openImage(const ImageTarget &image,
                                             const ImageOptions &options) override;
  Expected<std::unique_ptr<Queue>> createQueue() override;
  Expected<std::unique_ptr<Event>> createEvent(EventTiming timing) override;
  Expected<uint32_t> bestTeamSize(Kernel &kernel, size_t groupMemory) override;
  Expected<uint32_t> mostResidentTeams(Kernel &kernel, const Launch &launch) override;
  NativeHandles nativeHandles() override;
  DeviceRange imageAround(DeviceAddress variable) override;

  Expected<DeviceAddress> allocateRaw(MemoryKind kind, size_t size) override;
  Error freeRaw(MemoryKind kind, DeviceRange block) override;
  size_t allocationAlignment() const override { return 256; }
  uint64_t freeBytes(MemoryKind kind) override;
  bool claim(DeviceRange range) override;
  void sweep() override;
  Expected<DeviceAddress> pinRaw(HostRange range) override;
  Error unpinRaw(HostRange range) override;
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress address) override;
  bool isManaged(HostAddress address) override;

private:
  Result makeCurrent() const {
    Context current = nullptr;
    Result result = driver_.cuCtxGetCurrent(&current);
    if (result != kSuccess || current != context_) [[unlikely]]
      result = driver_.cuCtxSetCurrent(context_);
    UndisturbedThread::noteState(result == kSuccess ? context_ : nullptr);
    return result;
  }

  Error startDriver() override;
  Error applyLimit(int limit, const char *setting, std::optional<uint64_t> bytes);
  [[gnu::cold]] Error failure(const char *function, Result result);
  /// As check(), but giving something back to a lost device is no failure.
  Error checkRelease(const char *function, Result result);
  /// As HeldBlocks::AwaitProgram.
  bool awaitProgram();
  /// The same for this GPU alone. It changes the current context.
  bool awaitPrimaryContext();
  Error registerRange(HostRange range);
  bool isRegisteredByAnother(HostAddress address);

  const Driver driver_; ///< A copy, which saves each call a load.
  const DeviceHandle handle_;
  const CudaLimits limits_;
  Registrations &registrations_;
  Context context_ = nullptr; ///< Set by start().
  std::atomic<uint32_t> hostFunctions_{0};
  HeldBlocks held_{allocator(), [this] { return awaitProgram(); }};

  DriverMutex peersMutex_;
  std::vector<const CudaDevice *> peersTried_ FERRY_GUARDED_BY(peersMutex_);
};

} // namespace ferry::cuda

// OpenMP's device numbers. Thread-safe.
//
// A device gets a number when a registered library has an image for it, GPUs before CPU devices.
// Numbers never change, so a later library can only add devices at the end. The host's number is
// the count. Nothing is looked for until somebody asks.
#pragma once

#include "runtime/registry.h"

namespace ferry {

class DeviceList {
public:
  static constexpr int32_t kMostDevices = 256;

  /// The device, started and with every library on it. Null for the host, by either of its names.
  static Expected<OffloadDevice *> get(int64_t number) {
    if (OffloadDevice *device = ifReady(number)) [[likely]]
      return device;
    return prepare(number);
  }

  /// The same, if that takes no work; otherwise null.
  static OffloadDevice *ifReady(int64_t number) {
    if (static_cast<uint64_t>(number) >= kMostDevices)
      return nullptr;
    OffloadDevice *device = devices_[number].load(std::memory_order_acquire);
    bool isReady = device && device->version.load(std::memory_order_acquire) == Registry::version();
    return isReady ? device : nullptr;
  }

  static int32_t count();

  /// The device without starting it. Null for the host.
  static Expected<OffloadDevice *> peek(int64_t number);

  /// Runs `visit` on each device that has a number by now. It looks for no others.
  static void forEachKnown(llvm::function_ref<void(OffloadDevice &)> visit);

  /// Called, with no lock held, before a device is started or gets a library. Set at start-up.
  static inline void (*beforeUse)() = nullptr;

private:
  static Expected<OffloadDevice *> prepare(int64_t number);
  static void discover();
  static void number(Device &device);

  static inline constinit std::array<std::atomic<OffloadDevice *>, kMostDevices> devices_{};
  static inline constinit std::atomic<int32_t> count_{0};
  static inline constinit std::atomic<uint64_t> discoveredVersion_{0};
};

} // namespace ferry

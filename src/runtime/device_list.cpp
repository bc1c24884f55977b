#include "runtime/device_list.h"

#include "platform/libomp.h"
#include "platform/lifetime.h"
#include "plugins/common/jit/jit_image.h"
#include "runtime/device_choice.h"
#include "runtime/plugins.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {
namespace {

bool canRun(const Device &device, const Library &library) {
  if (library.requiresSharedMemory && !admitsSharedMemory(device.properties()))
    return false;
  return llvm::any_of(library.images, [&](const ImageTarget &image) {
    return !llvm::errorToBool(checkImageOn(device, image));
  });
}

/// Those that can run some library that has come since that version, GPUs first.
std::vector<Device *> findUsableDevices(uint64_t since) {
  Registry &registry = Registry::instance();
  std::vector<Device *> usable;
  for (Plugin *plugin : allPlugins()) {
    bool isWanted = false;
    registry.forEachLibrary(
        [&](const Library &library) { isWanted |= library.hasImageOf(plugin->kind()); }, since);
    if (!isWanted)
      continue;
    // Opening the driver uses the dynamic loader, so it is done between two holds of the lock.
    for (Device *device : plugin->devices()) {
      bool isUsable = false;
      registry.forEachLibrary([&](const Library &library) { isUsable |= canRun(*device, library); },
                              since);
      if (isUsable)
        usable.push_back(device);
    }
  }
  return usable;
}

/// Warns, once in a process, if it has GPU images and no GPU for any of them.
void explainAnyFallback(std::vector<Device *> usable, uint64_t since) {
  static constinit std::atomic<bool> hasWarned{false};
  DeviceList::forEachKnown([&](OffloadDevice &known) { usable.push_back(&known.driver); });
  if (!settings().fallbackWarning || llvm::any_of(usable, std::mem_fn(&Device::isGpu)))
    return;
  std::vector<ImageTarget> images;
  bool requiresSharedMemory = false;
  Registry::instance().forEachLibrary(
      [&](const Library &library) {
        requiresSharedMemory |= library.requiresSharedMemory;
        for (const ImageTarget &image : library.images)
          if (image.isForGpu())
            images.push_back({image.kind, image.architecture});
      },
      since);
  if (images.empty() || hasWarned.exchange(true))
    return;
  bool isMandatory = libomp::offloadPolicy() == OffloadPolicy::Mandatory;
  warnOfFallback(images, requiresSharedMemory,
                 !usable.empty() ? "falling back to CPU devices"
                 : isMandatory   ? "no target region can run"
                                 : "falling back to the host CPU");
}

} // namespace

int32_t DeviceList::count() {
  if (discoveredVersion_.load(std::memory_order_acquire) != Registry::version()) [[unlikely]]
    discover();
  return count_.load(std::memory_order_acquire);
}

void DeviceList::discover() {
  const uint64_t since = discoveredVersion_.load(std::memory_order_acquire);
  const uint64_t version = Registry::version();
  // A library binds libomp as it registers. Without one there is no device.
  if (libomp::isBound() && libomp::offloadPolicy() != OffloadPolicy::Disabled) {
    std::vector<Device *> usable = findUsableDevices(since);
    explainAnyFallback(usable, since);
    if (settings().devicePerRank && !usable.empty()) {
      bool hasChosen = count_.load(std::memory_order_acquire) != 0;
      usable = hasChosen ? std::vector<Device *>() : std::vector{&deviceOfThisRank(usable)};
    }
    // A library that has gone in the meantime adds no device.
    for (Device *device : usable)
      Registry::instance().forEachLibrary(
          [&](const Library &library) {
            if (canRun(*device, library))
              number(*device);
          },
          since);
  }
  discoveredVersion_.store(version, std::memory_order_release);
}

/// Runs under the registry's lock.
void DeviceList::number(Device &device) {
  int32_t count = count_.load(std::memory_order_relaxed);
  bool isKnown = false;
  forEachKnown([&](OffloadDevice &known) { isKnown |= &known.driver == &device; });
  if (isKnown || count == kMostDevices)
    return;
  FERRY_DEBUG("device {0} is {1} ({2})", count, device.properties().name,
              device.properties().architecture);
  devices_[count].store(new OffloadDevice(device, count), std::memory_order_release);
  count_.store(count + 1, std::memory_order_release);
}

Expected<OffloadDevice *> DeviceList::peek(int64_t number) {
  int32_t devices = count();
  if (number == devices || number == kHostDevice)
    return nullptr;
  if (number >= 0 && number < devices)
    return devices_[number].load(std::memory_order_acquire);
  return makeError(
      {ErrorCode::InvalidDevice,
       format("device number '{0}' out of range, only {1} devices available", number, devices),
       {format("use a number below {0} for a device, or {0} for the host; check "
               "OMP_DEFAULT_DEVICE too",
               devices)}});
}

Expected<OffloadDevice *> DeviceList::prepare(int64_t number) {
  FERRY_TRY_ASSIGN(OffloadDevice * device, peek(number));
  if (device) {
    if (beforeUse)
      beforeUse();
    FERRY_TRY(Registry::instance().bringUpToDate(*device, count()));
    watchForExit();
  }
  return device;
}

void DeviceList::forEachKnown(llvm::function_ref<void(OffloadDevice &)> visit) {
  for (int32_t number = 0; number < count_.load(std::memory_order_acquire); ++number)
    visit(*devices_[number].load(std::memory_order_acquire));
}

} // namespace ferry

#include "plugins/common/device.h"

#include "support/settings.h"

namespace ferry {
namespace {

AllocatorOptions allocatorOptions(Device &device, const DeviceProperties &properties,
                                  MemoryKind kind) {
  // Four CPU devices share the host's memory with the program, and page-locked memory is scarcer.
  constexpr uint64_t kMostCachedHostMemory = uint64_t{256} << 20;
  uint64_t limit = properties.memoryBytes / (properties.kind == DeviceKind::Host ? 16 : 4);
  limit = settings().cacheLimit.value_or(limit);
  if (kind != MemoryKind::Device)
    limit = std::min(limit, kMostCachedHostMemory);
  return {kind, limit, settings().poolThreshold.value_or(UINT64_MAX),
          [&device] { device.emptyCaches(); }};
}

} // namespace

Device::Device(DeviceProperties properties)
    : properties_(std::move(properties)),
      allocators_{Allocator(*this, allocatorOptions(*this, properties_, MemoryKind::Device)),
                  Allocator(*this, allocatorOptions(*this, properties_, MemoryKind::Host)),
                  Allocator(*this, allocatorOptions(*this, properties_, MemoryKind::Shared))},
      pinnedMap_(*this) {}

void Device::emptyCaches() {
  for (Allocator &each : allocators_)
    each.trim();
}

} // namespace ferry

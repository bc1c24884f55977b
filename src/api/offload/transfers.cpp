#include "api/offload/transfers.h"

#include "api/offload/allocations.h"
#include "api/offload/queues.h"
#include "runtime/copy_route.h"

namespace ferry::ol {
namespace {

/// One end of a copy.
struct Side {
  ListedDevice *gpu = nullptr;            ///< Null for memory that the host can use.
  const ListedDevice *pinnedBy = nullptr; ///< For a block of OL_ALLOC_TYPE_HOST.

  CopyEnd at(const void *pointer) const {
    return {gpu ? &gpu->device : nullptr, HostAddress(pointer).value()};
  }
};

Error copyNow(const CopyRoute &route, ListedDevice *mover, size_t size) {
  if (mover)
    return mover->runNow([&](Queue &queue) { return route.addTo(queue, {size, 1}); });
  route.moveOnHost({size, 1});
  return Error::success();
}

Error copyInOrder(OrderedQueue &ordered, const CopyRoute &route, ListedDevice *mover, size_t size) {
  bool staysOnGpus = route.to.device && route.from.device && !route.isRelayed();
  if (mover == &ordered.listed)
    return ordered.add(
        staysOnGpus ? Blocks::Never : Blocks::OnEarlierWork, route,
        [=](Queue &queue, const CopyRoute &way) { return way.addTo(queue, {size, 1}); });
  // This queue's device cannot do the copy, and only decides when it happens.
  return ordered.add(Blocks::OnEarlierWork, [=](Queue &queue) -> Error {
    FERRY_TRY(queue.wait());
    return copyNow(route, mover, size);
  });
}

Error checkExtent(const char *name, DeviceRange range, const UserAllocation &owned) {
  if (range.isImpossible())
    return apiError(OL_ERRC_INVALID_SIZE, "{0} bytes at `{1}` pass the end of memory", range.size(),
                    name);
  if (owned && !owned.range.contains(range))
    return apiError(OL_ERRC_INVALID_SIZE,
                    "{0} bytes at `{1}` pass the end of its block, which has {2} bytes from there",
                    range.size(), name, owned.range.end - range.begin);
  return Error::success();
}

/// Device memory is of use to its own device alone, unless both are the host's CPU.
Error checkOwner(const char *name, const UserAllocation &owned, const ListedDevice &user) {
  const ListedDevice *owner = ownerOf(owned);
  if (!owner || owner == &user || owned.kind != MemoryKind::Device ||
      (!owner->isGpu() && !user.isGpu()))
    return Error::success();
  return apiError(OL_ERRC_INVALID_DEVICE, "`{0}` is memory of {1} ({2}), not of {3} ({4})", name,
                  owner->name(), owner->device.properties().index, user.name(),
                  user.device.properties().index);
}

[[gnu::always_inline]] inline Error readSide(const char *name, const void *pointer, size_t size,
                                             const UserAllocation &owned, ListedDevice &listed,
                                             Side &side) {
  DeviceAddress address(pointer);
  FERRY_TRY(checkExtent(name, DeviceRange::ofSize(address, size), owned));
  FERRY_TRY(checkOwner(name, owned, listed));
  if (!owned) {
    side.gpu = listed.isGpu() ? &listed : nullptr;
    return side.gpu ? listed.device.start() : Error::success();
  }
  if (owned.kind == MemoryKind::Host)
    side.pinnedBy = ownerOf(owned);
  else if (listed.isGpu() && owned.device->isGpu())
    side.gpu = ownerOf(owned);
  return Error::success();
}

} // namespace

Error olMemcpy(Optional<OrderedQueue> queue, Required<void *> destination,
               ListedDevice &destinationDevice, Required<const void *> source,
               ListedDevice &sourceDevice, size_t size) {
  if (size == 0)
    return Error::success();
  Side to, from;
  const auto [target, origin] =
      userAllocations().findOfOl(DeviceAddress(destination.value), DeviceAddress(source.value));
  FERRY_TRY(readSide("DstPtr", destination.value, size, target, destinationDevice, to));
  FERRY_TRY(readSide("SrcPtr", source.value, size, origin, sourceDevice, from));
  CopyRoute route{to.at(destination.value), from.at(source.value)};
  const bool isMovedBySource = route.isMovedBySource();
  ListedDevice *mover = isMovedBySource ? from.gpu : to.gpu;
  route.hostMemory = (isMovedBySource ? to.pinnedBy : from.pinnedBy) == mover ? HostMemory::Staging
                                                                              : HostMemory::Awaited;
  return queue.value ? copyInOrder(*queue.value, route, mover, size) : copyNow(route, mover, size);
}

Error olMemFill(Optional<OrderedQueue> queue, Required<void *> destination, Positive patternSize,
                Required<const void *> pattern, size_t size) {
  if (size % patternSize.value != 0)
    return apiError(OL_ERRC_INVALID_SIZE,
                    "`FillSize`, {0}, is not a multiple of `PatternSize`, {1}", size,
                    patternSize.value);
  if (size == 0)
    return Error::success();
  DeviceRange range = DeviceRange::ofSize(DeviceAddress(destination.value), size);
  UserAllocation owned = userAllocations().findOfOl(range.begin);
  FERRY_TRY(checkExtent("Ptr", range, owned));
  if (!queue.value && !owned)
    return apiError(OL_ERRC_INVALID_ARGUMENT,
                    "`Ptr` is in no block from olMemAlloc, so a queue must name its device");
  ListedDevice &listed = queue.value ? queue.value->listed : *ownerOf(owned);
  FERRY_TRY(checkOwner("Ptr", owned, listed));
  return addOrRun(queue, listed, {static_cast<const std::byte *>(pattern.value), patternSize.value},
                  [range](Queue &ofDevice, Bytes bytes) { return ofDevice.fill(range, bytes); });
}

Error olMemPrefetch(OrderedQueue &queue, size_t count, const void **pointers, const size_t *sizes,
                    ol_mem_migration_flags_t flags) {
  FERRY_TRY(checkFlags(flags, OL_MEM_MIGRATION_FLAG_LAST));
  if (count > kLargestObject / sizeof(size_t))
    return apiError(OL_ERRC_INVALID_SIZE, "{0} ranges pass the end of memory", count);
  if (count != 0 && (!pointers || !sizes))
    return apiError(OL_ERRC_INVALID_NULL_POINTER, "`{0}` is null", pointers ? "Sizes" : "Mems");
  const Migration way =
      flags == OL_MEM_MIGRATION_FLAG_DEVICE_TO_HOST ? Migration::ToHost : Migration::ToDevice;
  for (size_t index = 0; index < count; ++index)
    if (auto range = DeviceRange::ofSize(DeviceAddress(pointers[index]), sizes[index]);
        sizes[index] != 0 && !range.isImpossible())
      FERRY_TRY(queue.add(Blocks::OnEarlierWork,
                          [=](Queue &ofDevice) { return ofDevice.prefetch(range, way); }));
  return Error::success();
}

} // namespace ferry::ol

// The routines that allocate, lock and associate memory, and that ask what is mapped.
#include "activity/stream.h"
#include "api/export.h"
#include "api/report.h"
#include "platform/libomp.h"
#include "platform/module.h"
#include "plugins/common/held_blocks.h"
#include "runtime/caller.h"
#include "runtime/user_memory.h"

#include "llvm/ADT/StringSwitch.h"

using namespace ferry;

namespace {

void *allocateAs(MemoryKind kind, size_t size, int deviceNumber, Construct &&call) {
  OffloadDevice *device = routineDevice(deviceNumber, call);
  Expected<void *> pointer = allocateForUser(call, device, kind, size);
  if (pointer) [[likely]]
    return *pointer;
  reportStatus(pointer.takeError(), "omp_target_alloc", call);
  return nullptr;
}

bool isFreedByFerry(void *block, uintptr_t allocator, const Construct &call) {
  // libomp gets the predefined allocators right. The handles of the others are addresses.
  constexpr uintptr_t kLastPredefined = 1024;
  bool isPredefined = allocator != 0 && allocator <= kLastPredefined;
  return block && !isPredefined && freeIfAllocatedForUser(call, block);
}

void hookedOmpFree(void *block, uintptr_t allocator) {
  if (!isFreedByFerry(block, allocator, FERRY_THIS_CALL))
    libomp::free(block, allocator);
}

/// Compilers call this for the `allocate` directive and clause.
void hookedKmpcFree(int32_t thread, void *block, uintptr_t allocator) {
  if (!isFreedByFerry(block, allocator, FERRY_THIS_CALL))
    libomp::freeForCompiler(thread, block, allocator);
}

void *allocatorHookFor(llvm::StringRef name) {
  return llvm::StringSwitch<void *>(name)
      .Case("omp_free", reinterpret_cast<void *>(hookedOmpFree))
      .Case("__kmpc_free", reinterpret_cast<void *>(hookedKmpcFree))
      .Default(nullptr);
}

/// libomp takes the memory of an allocator that was made with omp_init_allocator on an
/// llvm_omp_target_*_mem_space from Ferry, but never gives it back. With omp_null_allocator it
/// would look for its own header in front of such a block. So Ferry takes these frees from the
/// program. This calls the dynamic loader, if a library with offloaded code has come since the last
/// call.
void watchAllocatorFrees() {
  static constinit std::atomic<uint64_t> watchedVersion{UINT64_MAX};
  uint64_t version = Registry::version();
  if (watchedVersion.load(std::memory_order_acquire) == version) [[likely]]
    return;
  if (!llvm::errorToBool(libomp::bind()))
    redirectImportsEverywhere(allocatorHookFor);
  watchedVersion.store(version, std::memory_order_release);
}

void noteHeldOn(OffloadDevice &device, DeviceAddress address) {
  if (HeldBlocks *held = device.driver.heldBlocks())
    held->noteHeld(address);
}

DeviceAddress mappedAddress(OffloadDevice &device, const void *pointer) {
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, device);
  return device.table.translate(HostAddress(pointer));
}

Error associate(const Construct &call, OffloadDevice *device, HostRange range, const void *pointer,
                size_t offset) {
  if (!device)
    return makeError(ErrorCode::InvalidArgument, "the host has no mappings");
  FERRY_TRY(checkUserRange(nullptr, range.begin.pointer(), 0, range.size()));
  FERRY_TRY(checkUserRange(device, pointer, offset, range.size()));
  DeviceAddress storage = DeviceAddress(pointer) + offset;
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, *device);
  FERRY_TRY_ASSIGN(bool isNew,
                   device->table.addPermanent({EntryKind::Association, range, storage}));
  noteHeldOn(*device, storage);
  if (isNew && activity::isOn())
    activity::emit(&Listener::storageAcquired, call,
                   StorageEvent{StorageEvent::Use::Association, device->number,
                                DeviceRange::ofSize(storage, range.size()), range.begin});
  return Error::success();
}

Error disassociate(const Construct &call, OffloadDevice *device, HostAddress host) {
  if (!device)
    return makeError(ErrorCode::InvalidArgument, "the host has no mappings");
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, *device);
  FERRY_TRY_ASSIGN(MappingInfo was, device->table.removePermanent(EntryKind::Association, host));
  if (activity::isOn())
    activity::emit(&Listener::storageReleasing, call,
                   StorageEvent{StorageEvent::Use::Association, device->number,
                                DeviceRange::ofSize(was.device, was.range.size()), host});
  return Error::success();
}

} // namespace

FERRY_EXPORT void *omp_target_alloc(size_t size, int deviceNumber) {
  return allocateAs(MemoryKind::Device, size, deviceNumber, FERRY_THIS_CALL);
}

FERRY_EXPORT void omp_target_free(void *pointer, int deviceNumber) {
  Construct call = FERRY_THIS_CALL;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  if (Error error = freeForUser(call, device, pointer)) [[unlikely]]
    reportStatus(std::move(error), __func__, call);
}

// libomp's omp_free passes the caller's default device, which says nothing about the block.
#define FERRY_ALLOCATION_ROUTINES(allocate, release, kind)                                         \
  FERRY_EXPORT void *allocate(size_t size, int device) {                                           \
    watchAllocatorFrees();                                                                         \
    return allocateAs(MemoryKind::kind, size, device, FERRY_THIS_CALL);                            \
  }                                                                                                \
  FERRY_EXPORT void release(void *pointer, int /*device*/) {                                       \
    Construct call = FERRY_THIS_CALL;                                                              \
    if (Error error = freeForUserAnywhere(call, pointer))                                          \
      reportStatus(std::move(error), __func__, call);                                              \
  }
FERRY_ALLOCATION_ROUTINES(llvm_omp_target_alloc_device, llvm_omp_target_free_device, Device)
FERRY_ALLOCATION_ROUTINES(llvm_omp_target_alloc_host, llvm_omp_target_free_host, Host)
FERRY_ALLOCATION_ROUTINES(llvm_omp_target_alloc_shared, llvm_omp_target_free_shared, Shared)

/// Only device code has dynamic shared memory.
FERRY_EXPORT void *llvm_omp_target_dynamic_shared_alloc() { return nullptr; }

FERRY_EXPORT void *llvm_omp_target_lock_mem(void *pointer, size_t size, int deviceNumber) {
  Construct call = FERRY_THIS_CALL;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  if (!device)
    return pointer;
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, *device);
  Expected<DeviceAddress> locked = device->driver.pinnedMap().addUser(
      HostRange::ofSize(HostAddress(pointer), size), PinnedMap::Pages::Change);
  if (locked)
    return locked->pointer();
  reportStatus(locked.takeError(), __func__, call);
  return nullptr;
}

FERRY_EXPORT void llvm_omp_target_unlock_mem(void *pointer, int deviceNumber) {
  Construct call = FERRY_THIS_CALL;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  if (!device)
    return;
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, *device);
  reportStatus(
      device->driver.pinnedMap().removeUser(HostAddress(pointer), PinnedMap::Pages::Change),
      __func__, call);
}

FERRY_EXPORT int omp_target_is_present(const void *pointer, int deviceNumber) {
  Construct call;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  return pointer && (!device || mappedAddress(*device, pointer));
}

FERRY_EXPORT void *omp_get_mapped_ptr(const void *pointer, int deviceNumber) {
  Construct call;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  DeviceAddress address = device ? mappedAddress(*device, pointer) : DeviceAddress();
  if (address)
    noteHeldOn(*device, address);
  if (address && activity::isOn())
    activity::emit(&Listener::addressExposed, device->number, address);
  bool isUsedInPlace = !device || (!address && device->table.sharesHostMemory());
  return isUsedInPlace ? const_cast<void *>(pointer) : address.pointer();
}

FERRY_EXPORT int omp_target_is_accessible(const void *pointer, size_t size, int deviceNumber) {
  Construct call;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  auto range = HostRange::ofSize(HostAddress(pointer), size);
  if (!pointer || range.isImpossible())
    return 0;
  if (!device)
    return 1;
  if (device->driver.properties().accessesHostMemory) {
    activity::emit(&Listener::hostAccessPromised, range);
    return 1;
  }
  std::optional<PinnedRange> pinned = valueOrFail(device->driver.findPinnedRaw(range.begin), call);
  return pinned && pinned->host.contains(range) &&
         pinned->device.value() == pinned->host.begin.value();
}

FERRY_EXPORT int omp_target_associate_ptr(const void *host, const void *storage, size_t size,
                                          size_t offset, int deviceNumber) {
  Construct call = FERRY_THIS_CALL;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  return reportStatus(
      associate(call, device, HostRange::ofSize(HostAddress(host), size), storage, offset),
      __func__, call);
}

FERRY_EXPORT int omp_target_disassociate_ptr(const void *host, int deviceNumber) {
  Construct call = FERRY_THIS_CALL;
  OffloadDevice *device = routineDevice(deviceNumber, call);
  return reportStatus(disassociate(call, device, HostAddress(host)), __func__, call);
}

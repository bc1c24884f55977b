#include "api/offload/registration.h"

namespace ferry::ol {
namespace {

struct Registrations {
  SpinLock lock;
  RegisteredRanges users FERRY_GUARDED_BY(lock);
};

RegisteredRanges::key_type pinnedAround(ListedDevice &listed, HostAddress address) {
  std::optional<PinnedRange> pinned =
      listed.pinnedMap().firstOverlap(HostRange::ofSize(address, 1));
  return {&listed, pinned ? pinned->host.begin : HostAddress()};
}

Expected<PinnedMap::Pages> readFlags(ol_memory_register_flags_t flags,
                                     ol_memory_register_flag_t changesPages) {
  FERRY_TRY(checkFlags(flags, OL_MEMORY_REGISTER_FLAG_LAST));
  return (flags & changesPages) != 0 ? PinnedMap::Pages::Change : PinnedMap::Pages::Leave;
}

} // namespace

Error olMemRegister(ListedDevice &listed, Required<void *> pointer, Positive size,
                    ol_memory_register_flags_t flags, Required<void **> out) {
  FERRY_TRY_ASSIGN(PinnedMap::Pages pages, readFlags(flags, OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY));
  FERRY_TRY(listed.device.start());
  HostAddress address(pointer.value);
  FERRY_TRY_ASSIGN(DeviceAddress alias,
                   listed.pinnedMap().addUser(HostRange::ofSize(address, size.value), pages));
  *out.value = alias.pointer();
  if (alias) {
    auto range = pinnedAround(listed, address);
    auto &registrations = immortal<Registrations>();
    Locked locked(registrations.lock);
    ++registrations.users[range];
  }
  return Error::success();
}

Error olMemUnregister(ListedDevice &listed, Required<void *> pointer,
                      ol_memory_register_flags_t flags) {
  FERRY_TRY_ASSIGN(PinnedMap::Pages pages, readFlags(flags, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY));
  HostAddress address(pointer.value);
  auto range = pinnedAround(listed, address);
  {
    auto &registrations = immortal<Registrations>();
    Locked locked(registrations.lock);
    auto ours = registrations.users.find(range);
    // A registration that locked nothing has no user to remove, even if others have locked it
    // since.
    if (ours == registrations.users.end() && pages == PinnedMap::Pages::Leave)
      return Error::success();
    if (ours != registrations.users.end() && --ours->second == 0)
      registrations.users.erase(ours);
  }
  return listed.pinnedMap().removeUser(address, pages);
}

RegisteredRanges takeRegistrations() {
  auto &registrations = immortal<Registrations>();
  Locked locked(registrations.lock);
  return std::exchange(registrations.users, {});
}

void unregister(const RegisteredRanges &ranges) {
  for (const auto &[range, count] : ranges)
    for (uint64_t user = 0; user < count; ++user)
      llvm::consumeError(
          range.first->pinnedMap().removeUser(range.second, PinnedMap::Pages::Change));
}

} // namespace ferry::ol

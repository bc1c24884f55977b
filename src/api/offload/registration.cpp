#include "api/offload/registration.h"

#include "absl/container/btree_map.h"

namespace ferry::ol {
namespace {

/// How many users this API has added to each pinned range, which is known by its start.
struct Registrations {
  Mutex mutex;
  absl::btree_map<std::pair<ListedDevice *, HostAddress>, uint64_t> users FERRY_GUARDED_BY(mutex);
};

std::pair<ListedDevice *, HostAddress> pinnedAround(ListedDevice &listed, HostAddress address) {
  std::optional<PinnedRange> pinned =
      listed.pinnedMap().firstOverlap(HostRange::ofSize(address, 1));
  return {&listed, pinned ? pinned->host.begin : HostAddress()};
}

Expected<PinnedMap::Pages> readFlags(ol_memory_register_flags_t flags,
                                     ol_memory_register_flag_t changesPages) {
  if (flags >= OL_MEMORY_REGISTER_FLAG_LAST)
    return apiError(OL_ERRC_INVALID_ENUMERATION, "`Flags`, {0:x}, has unknown bits", flags);
  return (flags & changesPages) != 0 ? PinnedMap::Pages::Change : PinnedMap::Pages::Leave;
}

} // namespace

Error olMemRegister(ListedDevice &listed, Required<void *> pointer, Positive size,
                    ol_memory_register_flags_t flags, Required<void **> out) {
  FERRY_TRY_ASSIGN(PinnedMap::Pages pages, readFlags(flags, OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY));
  FERRY_TRY(listed.device.start());
  HostAddress address(pointer.value);
  auto &registrations = immortal<Registrations>();
  Locked locked(registrations.mutex);
  FERRY_TRY_ASSIGN(DeviceAddress alias,
                   listed.pinnedMap().addUser(HostRange::ofSize(address, size.value), pages));
  if (alias)
    ++registrations.users[pinnedAround(listed, address)];
  *out.value = alias.pointer();
  return Error::success();
}

Error olMemUnregister(ListedDevice &listed, Required<void *> pointer,
                      ol_memory_register_flags_t flags) {
  FERRY_TRY_ASSIGN(PinnedMap::Pages pages, readFlags(flags, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY));
  HostAddress address(pointer.value);
  auto &registrations = immortal<Registrations>();
  Locked locked(registrations.mutex);
  auto ours = registrations.users.find(pinnedAround(listed, address));
  // A registration that locked nothing has no user to remove, even if others have locked it since.
  if (ours == registrations.users.end() && pages == PinnedMap::Pages::Leave)
    return Error::success();
  if (ours != registrations.users.end() && --ours->second == 0)
    registrations.users.erase(ours);
  return listed.pinnedMap().removeUser(address, pages);
}

void unregisterAll() {
  auto &registrations = immortal<Registrations>();
  Locked locked(registrations.mutex);
  for (const auto &[range, count] : registrations.users)
    for (uint64_t user = 0; user < count; ++user)
      llvm::consumeError(
          range.first->pinnedMap().removeUser(range.second, PinnedMap::Pages::Change));
  registrations.users.clear();
}

} // namespace ferry::ol

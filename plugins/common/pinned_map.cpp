#include "plugins/common/pinned_map.h"

namespace ferry {
namespace {

Error partlyPinned(HostRange wanted, HostRange pinned) {
  return makeError(ErrorCode::InvalidArgument,
                   "host range {0} ({1} bytes) partly overlaps the locked range {2} ({3} bytes)",
                   hex(wanted.begin), wanted.size(), hex(pinned.begin), pinned.size());
}

} // namespace

Expected<DeviceAddress> PinnedMap::addUser(HostRange range, Pages pages) {
  if (!range.begin || range.empty() || range.isImpossible())
    return makeError(ErrorCode::InvalidArgument, "{0} ({1} bytes) is not a range of host memory",
                     hex(range.begin), range.size());
  Locked locked(mutex_);
  auto found = byEnd_.upper_bound(range.begin);
  if (found == byEnd_.end() || !found->second.range.host.overlaps(range)) {
    FERRY_TRY_ASSIGN(std::optional<Record> record, makeRecord(range, pages));
    if (!record)
      return DeviceAddress();
    // A foreign range may have replaced memory whose users never left; theirs stays theirs.
    HostRange &host = record->range.host;
    if (found != byEnd_.end())
      host.end = std::min(host.end, found->second.range.host.begin);
    if (found != byEnd_.begin() && std::prev(found)->first > host.begin) {
      record->range.device = record->range.device + (std::prev(found)->first - host.begin);
      host.begin = std::prev(found)->first;
    }
    found = byEnd_.emplace_hint(found, host.end, *record);
    isEmpty_.store(false, std::memory_order_relaxed);
  }
  Record &record = found->second;
  if (!record.range.host.contains(range))
    return partlyPinned(range, record.range.host);
  ++record.users;
  return record.range.device + (range.begin - record.range.host.begin);
}

Expected<std::optional<PinnedMap::Record>> PinnedMap::makeRecord(HostRange range, Pages pages) {
  for (HostAddress edge : {range.begin, range.end - 1}) {
    FERRY_TRY_ASSIGN(std::optional<PinnedRange> foreign, driver_.findPinnedRaw(edge));
    if (!foreign)
      continue;
    if (!foreign->host.contains(range))
      return partlyPinned(range, foreign->host);
    return Record{*foreign, 0, true};
  }
  if (pages == Pages::Leave)
    return std::nullopt;
  FERRY_TRY_ASSIGN(DeviceAddress alias, driver_.pinRaw(range));
  return Record{{range, alias}, 0, false};
}

Error PinnedMap::removeUser(HostAddress address, Pages pages) {
  Locked locked(mutex_);
  auto found = byEnd_.upper_bound(address);
  if (found == byEnd_.end() || !found->second.range.host.contains(address)) {
    if (pages == Pages::Leave)
      return Error::success();
    return makeError(ErrorCode::InvalidArgument, "host address {0} is not locked", hex(address));
  }
  if (--found->second.users != 0)
    return Error::success();
  Record record = found->second;
  byEnd_.erase(found);
  isEmpty_.store(byEnd_.empty(), std::memory_order_relaxed);
  // Pages that stayed locked with no record could never be unlocked, so `pages` has no say here.
  return record.isForeign ? Error::success() : driver_.unpinRaw(record.range.host);
}

std::optional<PinnedRange> PinnedMap::firstOverlap(HostRange range) const {
  if (isEmpty_.load(std::memory_order_relaxed))
    return std::nullopt;
  Locked locked(mutex_);
  auto found = byEnd_.upper_bound(range.begin);
  if (found == byEnd_.end() || !found->second.range.host.overlaps(range))
    return std::nullopt;
  return found->second.range;
}

} // namespace ferry

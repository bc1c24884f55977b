// What a session tells the activity stream.
#include "mapping/session.h"

namespace ferry {

/// Needs the home shard of each binding, after counting.
void MapSession::recordCounts() {
  counted_.clear();
  for (const Binding &binding : bindings_)
    counted_.push_back({binding.entry ? binding.entry->info() : MappingInfo()});
}

void MapSession::reportItem(const Item &item, MapPhase phase) {
  ItemAction absent = table_.sharesHostMemory() ? ItemAction::UsesHost : ItemAction::Absent;
  ItemEvent event{phase, absent, item.range, item.base, item.type, item.name, {}, false};
  if (!item.isBound())
    return activity::emit(&Listener::itemResolved, *construct_, event);

  const Binding &binding = bindings_[item.binding];
  auto &[mapping, isCountReported, isStorageReported] = counted_[item.binding];
  if (binding.isOwned)
    mapping.device = binding.entry->device;
  event.mapping = mapping;
  event.isFirstOrLast = phase == MapPhase::Enter ? binding.isNew : binding.isLast;
  bool isEntering = phase == MapPhase::Enter;
  bool changesCount =
      binding.countsHold || (binding.countsDynamic && mapping.dynamicCount != kInfiniteCount);
  if (!changesCount || item.type.any(MapType::LookupOnly) || std::exchange(isCountReported, true))
    event.action = ItemAction::Unchanged;
  else if (event.isFirstOrLast)
    event.action = isEntering ? ItemAction::Created : ItemAction::Removed;
  else
    event.action = isEntering ? ItemAction::Referenced : ItemAction::Released;
  activity::emit(&Listener::itemResolved, *construct_, event);
}

void MapSession::reportStorage(uint32_t binding) {
  if (bindings_[binding].isNew && bindings_[binding].entry->block &&
      !std::exchange(counted_[binding].isStorageReported, true))
    activity::emit(&Listener::storageAcquired, *construct_, storageEvent(binding));
}

StorageEvent MapSession::storageEvent(uint32_t binding) const {
  const Entry &entry = *bindings_[binding].entry;
  return {.use = StorageEvent::Use::Mapping,
          .device = construct_->device,
          .storage = DeviceRange::ofSize(entry.device, entry.range.size()),
          .host = entry.range.begin,
          .name = counted_[binding].mapping.name,
          .nanoseconds = bindings_[binding].isNew ? nanosecondsPerAllocation_ : 0};
}

StorageEvent MapSession::storageEvent(const PrivateItem &item) const {
  return {.use = StorageEvent::Use::Private,
          .device = construct_->device,
          .storage = DeviceRange::ofSize(item.storage.address, item.range.size()),
          .host = item.range.begin,
          .name = item.name,
          .nanoseconds = nanosecondsPerAllocation_};
}

} // namespace ferry

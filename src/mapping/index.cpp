#include "mapping/index.h"

namespace ferry {

ShardMask LockedIndex::shardsOf(HostRange range) {
  uintptr_t first = granuleOf(range.begin);
  uintptr_t last = granuleOf(range.end - 1);
  if (first == last) [[likely]]
    return bitOf(range.begin);
  if (last - first >= Index::kShardCount)
    return kAllShards;
  ShardMask shards = 0;
  for (uintptr_t granule = first; granule <= last; ++granule)
    shards |= ShardMask{1} << shardNumber(granule);
  return shards;
}

bool LockedIndex::tryAddMissing(ShardMask shards) FERRY_DYNAMIC_LOCKING {
  wanted_ |= shards;
  for (ShardMask missing = shards & ~held_; missing != 0; missing &= missing - 1) {
    ShardMask lowest = missing & -missing;
    SpinLock &lock = index_.shards_[std::countr_zero(missing)].lock;
    if (lowest > held_)
      lock.lock();
    else if (!lock.tryLock())
      return false;
    held_ |= lowest;
  }
  return true;
}

template <typename Search> Entry *LockedIndex::lowestOf(ShardMask shards, Search search) {
  Entry *lowest = nullptr;
  for (; shards != 0; shards &= shards - 1) {
    Entry *entry = search(index_.shards_[std::countr_zero(shards)], shards & -shards);
    if (entry && (!lowest || entry->range.begin < lowest->range.begin))
      lowest = entry;
  }
  return lowest;
}

Found LockedIndex::findAcrossShards(HostRange range) {
  ShardMask shards = shardsOf(range);
  if (!tryAdd(shards))
    return std::nullopt;
  return lowestOf(shards, [&](Shard &shard, ShardMask) { return shard.firstOverlap(range); });
}

Found LockedIndex::findPointer(HostAddress pointer) {
  Found containing = findByte(pointer);
  if (!containing || *containing)
    return containing;
  ShardMask far = index_.farExtended_.load(std::memory_order_relaxed);
  if (!tryAdd(far | bitOf(pointer)))
    return std::nullopt;
  return lowestOf(far | bitOf(pointer), [&](Shard &shard, ShardMask bit) {
    if ((far & bit) != 0 && !shard.hasExtended())
      index_.farExtended_.fetch_and(~bit, std::memory_order_relaxed);
    return shard.firstExtendedOver(pointer);
  });
}

void LockedIndex::insert(Entry &entry) {
  entry.shards = shardsOf(entry.range);
  for (ShardMask shards = entry.shards; shards != 0; shards &= shards - 1)
    index_.shards_[std::countr_zero(shards)].insert(entry);
  if (entry.base >= entry.range.begin) [[likely]]
    return;
  shardOf(entry.range.begin).addExtended(entry);
  if (granuleOf(entry.base) != granuleOf(entry.range.begin) &&
      (index_.farExtended_.load(std::memory_order_relaxed) & homeOf(entry)) == 0)
    index_.farExtended_.fetch_or(homeOf(entry), std::memory_order_relaxed);
}

void LockedIndex::erase(Entry &entry) {
  recent_ = nullptr;
  for (ShardMask shards = entry.shards; shards != 0; shards &= shards - 1)
    index_.shards_[std::countr_zero(shards)].erase(entry);
  if (entry.base < entry.range.begin)
    shardOf(entry.range.begin).removeExtended();
  entry.generation.store(entry.generation.load(std::memory_order_relaxed) + 1,
                         std::memory_order_release);
  entry.state.store(EntryState::Free, std::memory_order_release);
}

void LockedIndex::forEach(llvm::function_ref<void(Entry &)> visit) {
  for (Shard &shard : index_.shards_)
    shard.forEach([&](Entry &entry) {
      if (&shardOf(entry.range.begin) == &shard)
        visit(entry);
    });
}

} // namespace ferry

#include "mapping/shard.h"

namespace ferry {

Entry *Shard::firstOverlapInTree(HostRange range) const {
  if (tree_.rbegin()->first <= range.begin.value())
    return nullptr;
  auto found = tree_.lower_bound(range.begin.value() + 1);
  return found != tree_.end() && found->second->range.begin < range.end ? found->second : nullptr;
}

void Shard::eraseFromTree(Entry &entry) {
  // What was mapped in ascending order is unmapped in descending order.
  auto last = std::prev(tree_.end());
  tree_.erase(last->second == &entry ? last : tree_.find(entry.range.end.value()));
}

void Shard::moveYoungToTree() {
  auto hint = tree_.end(); // Right whenever a program maps in ascending order.
  for (const Young &young : young_)
    hint = std::next(tree_.insert(hint, {young.range.end.value(), young.entry}));
  youngCount_ = 0;
}

void Shard::forEach(llvm::function_ref<void(Entry &)> visit) const {
  for (const auto &[end, entry] : tree_)
    visit(*entry);
  for (uint32_t index = 0; index < youngCount_; ++index)
    visit(*young_[index].entry);
}

void Shard::addExtended(const Entry &entry) {
  size_t extension = entry.range.begin - entry.base;
  bool isFirst = extendedCount_++ == 0;
  longestExtension_ = isFirst ? extension : std::max(longestExtension_, extension);
  lowestBase_ = isFirst ? entry.base : std::min(lowestBase_, entry.base);
}

Entry *Shard::firstExtendedOver(HostAddress pointer) const {
  if (!hasExtended() || pointer < lowestBase_)
    return nullptr;
  Entry *lowest = nullptr;
  auto consider = [&](Entry *entry) {
    if (HostRange{entry->base, entry->range.begin}.contains(pointer) &&
        (!lowest || entry->range.begin < lowest->range.begin))
      lowest = entry;
  };
  for (auto above = tree_.upper_bound(pointer.value());
       !lowest && above != tree_.end() && above->second->range.begin - pointer <= longestExtension_;
       ++above)
    consider(above->second);
  for (uint32_t index = 0; index < youngCount_; ++index)
    consider(young_[index].entry);
  return lowest;
}

} // namespace ferry

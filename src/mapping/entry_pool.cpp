#include "mapping/entry_pool.h"

namespace ferry {

void EntryPool::take(llvm::SmallVectorImpl<Entry *> &spare, size_t count) {
  constexpr size_t kMostDoublings = 4; // Small at first, for a quick start.
  Locked locked(lock_);
  if (free_.size() < count) {
    size_t size = kBatch << std::min(slabs_.size(), kMostDoublings);
    Entry *slab = slabs_.emplace_back(std::make_unique<Entry[]>(size)).get();
    while (size != 0)
      free_.push_back(&slab[--size]);
  }
  spare.append(free_.end() - static_cast<ptrdiff_t>(count), free_.end());
  free_.resize(free_.size() - count);
}

void EntryPool::giveBack(llvm::ArrayRef<Entry *> entries) {
  Locked locked(lock_);
  free_.insert(free_.end(), entries.begin(), entries.end());
}

} // namespace ferry

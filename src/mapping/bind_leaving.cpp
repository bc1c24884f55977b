// Step 1 of leaving: finding the entries, and deciding which of them lose their last reference.
// A binding is kept from one attempt to the next, and checked by its generation.
#include "mapping/session.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

MapSession::Outcome MapSession::bindLeaving(LockedIndex &index) {
  if (Outcome outcome = keepBindings(index); outcome != Outcome::Bound)
    return outcome;
  if (std::exchange(convertsLoans_, false))
    loans_.convertAll();
  if (hasUnresolved_) {
    for (Item &item : list_.items) {
      if (item.isBound() && bindings_[item.binding].isStale)
        item.binding = Item::kUnresolved;
      if (item.binding == Item::kUnresolved && !item.type.any(MapType::LookupOnly))
        if (Outcome outcome = bindLeavingItem(index, item); outcome != Outcome::Bound)
          return outcome;
    }
    for (const Attachment &attachment : list_.attachments)
      if (Outcome outcome = bindLeavingPointer(index, attachment); outcome != Outcome::Bound)
        return outcome;
  }
  Outcome outcome = Outcome::Recount;
  while (outcome == Outcome::Recount)
    outcome = decideLast(index);
  if (outcome != Outcome::Bound)
    return outcome;
  if (loans_.giveBack()) [[likely]]
    return Outcome::Bound;
  bindLoans();
  return Outcome::Retry;
}

/// After a recall, the region leaves as if it had counted all that it borrowed.
void MapSession::bindLoans() {
  size_t firstLoan = bindings_.size();
  auto item = list_.items.begin();
  loans_.forEach([&](Entry &entry, uint64_t generation, ShardMask shards) {
    while (item->binding != Item::kBorrowed)
      ++item;
    size_t number = firstLoan;
    while (number < bindings_.size() && bindings_[number].entry != &entry)
      ++number;
    if (number == bindings_.size())
      bindings_.emplace_back(entry, generation, shards).countsDynamic = true;
    item->binding = static_cast<uint32_t>(number);
  });
  convertsLoans_ = true;
}

/// Locks the entries that are bound already. The items of one that is gone are looked up again.
MapSession::Outcome MapSession::keepBindings(LockedIndex &index) {
  ShardMask shards = 0;
  for (const Binding &binding : bindings_)
    shards |= binding.entry ? binding.shards : 0;
  if (!index.tryAdd(shards))
    return Outcome::Retry;
  for (auto [number, binding] : llvm::enumerate(bindings_)) {
    Entry *entry = binding.entry;
    if (!entry)
      continue;
    if (entry->generation.load(std::memory_order_relaxed) != binding.generation) [[unlikely]] {
      binding.entry = nullptr;
      binding.isStale = hasUnresolved_ = true;
      continue;
    }
    if (!binding.isOwned && !entry->isReady())
      return blockedBy(*entry);
    entry->binding = static_cast<uint32_t>(number);
  }
  return Outcome::Bound;
}

MapSession::Outcome MapSession::bindForRemoval(LockedIndex &index, Entry &entry,
                                               uint32_t &binding) {
  if (!index.tryAdd(entry.shards))
    return Outcome::Retry;
  binding = bind(entry);
  return bindings_[binding].isOwned || entry.isReady() ? Outcome::Bound : blockedBy(entry);
}

MapSession::Outcome MapSession::bindLeavingItem(LockedIndex &index, Item &item) {
  Found found = item.range.end ? index.match(item.range) : nullptr;
  if (!found)
    return Outcome::Retry;
  Entry *entry = *found;
  bool isWhole = entry && (item.range.empty() || entry->range.contains(item.range) ||
                           item.type.any(MapType::Implicit));
  if (!isWhole) {
    if (entry && !entry->isReady() && construct_->kind == ConstructKind::ExitData)
      return blockedBy(*entry);
    bool isMissing = item.type.any(MapType::Present) && !table_.sharesHostMemory() &&
                     construct_->kind == ConstructKind::ExitData;
    return isMissing ? refuse(Outcome::Missing, item) : Outcome::Bound;
  }
  uint32_t number = kNoIndex;
  Outcome outcome = bindForRemoval(index, *entry, number);
  if (number != kNoIndex) {
    item.binding = number;
    bindings_[number].count(item.type);
    bindings_[number].deletes |= item.type.any(MapType::Delete);
  }
  return outcome;
}

MapSession::Outcome MapSession::bindLeavingPointer(LockedIndex &index,
                                                   const Attachment &attachment) {
  if (attachment.when != Attachment::When::AlwaysMappingPointer)
    return Outcome::Bound;
  Found holder = index.find(attachment.cell);
  if (!holder)
    return Outcome::Retry;
  if (!*holder || (*holder)->kind != EntryKind::AttachedPointer)
    return Outcome::Bound;
  uint32_t number = kNoIndex;
  Outcome outcome = bindForRemoval(index, **holder, number);
  if (number != kNoIndex)
    bindings_[number].countsDynamic = true;
  return outcome;
}

MapSession::Outcome MapSession::decideLast(LockedIndex &index) {
  Loans *holder = nullptr;
  Entry *busy = nullptr;
  for (Binding &binding : bindings_) {
    // An earlier attempt may have wanted a claim on an entry that has gone since.
    binding.claim = {};
    Entry *entry = binding.entry;
    if (!entry)
      continue;
    auto lowered = [&](uint64_t count, bool isCounted) -> uint64_t {
      if (!isCounted || count == kInfiniteCount)
        return count;
      return binding.deletes || count == 0 ? 0 : count - 1;
    };
    binding.dynamicAfter = lowered(entry->dynamicCount, binding.countsDynamic);
    binding.holdAfter = lowered(entry->holdCount, binding.countsHold);
    binding.isLast = (binding.dynamicAfter | binding.holdAfter) == 0;
    // A loan stands for a dynamic reference, which matters only if the others run out.
    if (binding.dynamicAfter == 0)
      Borrowers::stopLending(*entry, holder);
    if (binding.isLast && entry->hasCopiesInFlight())
      busy = entry;
  }
  if (holder) [[unlikely]] {
    table_.borrowers_.recall(holder, index);
    return Outcome::Recount;
  }
  if (busy)
    return blockedBy(*busy);

  bytesToCopy_ = 0;
  bool hasClaims = false;
  for (const Item &item : list_.items) {
    if (!isCopiedBackNow(item))
      continue;
    Binding &binding = bindings_[item.binding];
    HostRange bytes = item.range.intersect(binding.entry->range);
    bytesToCopy_ += bytes.size();
    if (!binding.isLast) {
      binding.claim = binding.claim.hull(bytes);
      hasClaims = true;
    }
  }
  if (hasClaims)
    for (Binding &binding : bindings_)
      if (!binding.claim.empty() && binding.entry->isClaimed(binding.claim))
        return blockedBy(*binding.entry);
  return Outcome::Bound;
}

bool MapSession::isCopiedBackNow(const Item &item) const {
  if (!item.type.any(MapType::From) || !item.isBound() || item.range.empty())
    return false;
  const Binding &binding = bindings_[item.binding];
  return binding.entry && !binding.isCopiedBack &&
         (binding.isLast || item.type.any(MapType::Always));
}

} // namespace ferry

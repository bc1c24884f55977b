// Steps 1 and 2 of entering: finding or creating entries, and counting them.
#include "mapping/errors.h"
#include "mapping/session.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace ferry {
namespace {

bool isBorrowable(const Item &item) {
  return !item.type.any(MapType::Always | MapType::Hold | MapType::PointerAndObject |
                        MapType::LookupOnly);
}

/// Keeping an alignment beyond an object's size costs padding, which tables with very many small
/// mappings cannot afford. No access to the object can need it.
size_t alignmentInCrowd(size_t alignment, size_t size, size_t crowd) {
  constexpr size_t kLargestThinCrowd = 256;
  if (crowd <= kLargestThinCrowd)
    return alignment;
  return std::min(alignment, std::max(kCacheLineSize, std::bit_floor(size)));
}

} // namespace

/// An attachment needs its target's binding, which only the table gives.
bool MapSession::isLookedUpAlone(const Item &item) const {
  return item.type.any(MapType::LookupOnly) && !list_.attachesAlways;
}

/// Proposes loans for the items that allow it. Returns whether that leaves the table nothing to do.
bool MapSession::borrowAll() {
  bool isAll = true;
  for (Item &item : list_.items) {
    if (isBorrowable(item) && loans_.propose(item)) [[likely]]
      continue;
    if (isLookedUpAlone(item) && loans_.lookUp(item))
      continue;
    if (!item.range.end && !item.type.any(MapType::Present)) // A null pointer.
      item.binding = Item::kUnmatched;
    else
      isAll = false;
  }
  return isAll && !list_.attachesAlways && !attachesAlways_;
}

void MapSession::stopBorrowing() {
  loans_.withdraw();
  for (Item &item : list_.items) {
    item.binding = Item::kUnresolved;
    item.shift = 0;
  }
}

Error MapSession::bindAndCountEntering() {
  order_.clear();
  mapsInPlace_ = table_.sharesHostMemory();
  if (mapsInPlace_) [[unlikely]] {
    // A `close` item must know what is mapped in place, also by an enclosing construct.
    bool hasClose =
        llvm::any_of(list_.items, [](auto &item) { return item.type.any(MapType::Close); });
    recordsInPlace_ = hasClose || construct_->kind != ConstructKind::Target;
    if (hasClose)
      orderLargestFirst();
  }

  LockedIndex index(table_.index_);
  for (Backoff backoff;; index.restart()) {
    Outcome outcome = bindEntering(index);
    if (outcome == Outcome::Bound) [[likely]] {
      // Taken under the shards, the loans are part of the same atomic step.
      if (loans_.take()) [[likely]] {
        countEntering();
        return Error::success();
      }
      stopBorrowing();
    }
    MappingInfo conflicting = outcome == Outcome::Conflict ? blocker_->info() : MappingInfo();
    unbindEntering(index);
    if (outcome == Outcome::Blocked) {
      waitForBlocker(index, backoff);
    } else if (outcome == Outcome::Missing || outcome == Outcome::Conflict) {
      index.release();
      loans_.withdraw();
      return outcome == Outcome::Missing ? notPresent(*culprit_, MapPhase::Enter, table_)
                                         : extendsMapping(*culprit_, conflicting);
    }
  }
}

MapSession::Outcome MapSession::bindEntering(LockedIndex &index) {
  hasNewEntries_ = false;
  bool hasPointers = false;
  for (size_t position = 0; position < list_.items.size(); ++position) {
    Item &item = list_.items[order_.empty() ? position : order_[position]];
    if (!item.needsTable())
      continue;
    if (item.range.empty() || item.type.any(MapType::LookupOnly))
      hasPointers = true;
    else if (Outcome outcome = bindSection(index, item); outcome != Outcome::Bound)
      return outcome;
  }
  // Pointers come after all sections, so that they match those of the same construct.
  if (hasPointers)
    for (Item &item : list_.items)
      if (item.needsTable() && (item.range.empty() || item.type.any(MapType::LookupOnly)))
        if (Outcome outcome = bindPointer(index, item); outcome != Outcome::Bound)
          return outcome;
  if (Outcome outcome = bindAttachments(index); outcome != Outcome::Bound)
    return outcome;
  return checkClaims(index);
}

MapSession::Outcome MapSession::bindAttachments(LockedIndex &index) {
  attaches_ = list_.attachesAlways || (!list_.attachments.empty() && attachesAlways_);
  if (!attaches_ && hasNewEntries_ && !list_.attachments.empty()) {
    // Most pointers are local variables that lie together and are not mapped: one lookup says so.
    HostRange cells = list_.attachments.front().cell;
    for (const Attachment &attachment : list_.attachments)
      cells = {std::min(cells.begin, attachment.cell.begin),
               std::max(cells.end, attachment.cell.end)};
    attaches_ = !usesFastPaths_ || cells.size() > kPageSize || index.find(cells) != nullptr;
  }
  if (attaches_)
    for (Attachment &attachment : list_.attachments)
      if (Outcome outcome = bindAttachment(index, attachment); outcome != Outcome::Bound)
        return outcome;
  return Outcome::Bound;
}

MapSession::Outcome MapSession::bindSection(LockedIndex &index, Item &item) {
  Found found = index.find(item.range);
  if (!found)
    return Outcome::Retry;
  item.binding = Item::kUnmatched;
  if (*found)
    return bindExisting(index, item, **found);

  EntryKind kind = EntryKind::Mapped;
  if (mapsInPlace_) [[unlikely]] {
    // The device would follow the pointer in an in-place holder to the host's data, so a close
    // copy of that data would only overwrite its results.
    Found holder = findInPlaceHolder(index, item);
    if (!holder)
      return Outcome::Retry;
    if (!item.type.any(MapType::Close) || *holder)
      kind = EntryKind::InPlace;
    if (kind == EntryKind::InPlace && !recordsInPlace_)
      return Outcome::Bound;
  }
  if (item.type.any(MapType::Present) && kind != EntryKind::InPlace)
    return refuse(Outcome::Missing, item);
  item.binding = create(index, kind, item.range, item);
  bindings_[item.binding].count(item.type);
  return Outcome::Bound;
}

MapSession::Outcome MapSession::bindPointer(LockedIndex &index, Item &item) {
  item.binding = Item::kUnmatched;
  Found found = item.range.end ? index.match(item.range) : nullptr;
  if (!found)
    return Outcome::Retry;
  if (*found)
    return bindExisting(index, item, **found);
  bool isMissing = item.type.any(MapType::Present) && !mapsInPlace_;
  return isMissing ? refuse(Outcome::Missing, item) : Outcome::Bound;
}

MapSession::Outcome MapSession::bindExisting(LockedIndex &index, Item &item, Entry &entry) {
  if (!index.tryAdd(LockedIndex::homeOf(entry)))
    return Outcome::Retry;
  uint32_t number = bind(entry);
  Binding &binding = bindings_[number];
  if (!binding.isNew && !entry.isReady())
    return blockedBy(entry);

  bool isInPlace = entry.kind == EntryKind::InPlace;
  if (!item.range.empty() && !entry.range.contains(item.range) &&
      !item.type.any(MapType::Implicit | MapType::LookupOnly)) [[unlikely]] {
    if (isInPlace)
      return Outcome::Bound;
    if (!binding.isNew || !order_.empty())
      return refuse(item.type.any(MapType::Present) ? Outcome::Missing : Outcome::Conflict, item,
                    &entry);
    orderLargestFirst(); // An earlier item of this construct may lie inside this one.
    return Outcome::Retry;
  }
  // `present` asks about the time before the construct (OpenMP 5.2, 5.8.3).
  if (binding.isNew && item.type.any(MapType::Present) && !isInPlace)
    return refuse(Outcome::Missing, item);

  item.binding = number;
  if (item.type.any(MapType::LookupOnly))
    return Outcome::Bound;
  binding.count(item.type);
  if (binding.isNew)
    return Outcome::Bound;
  if (entry.borrower.load(std::memory_order_relaxed) && loans_.isProposed(entry)) {
    stopBorrowing(); // A loan beside a reference would count twice.
    isBorrowing_ = false;
    return Outcome::Retry;
  }
  binding.resistsLoans |= !isBorrowable(item);
  if (item.type.all(MapType::Always | MapType::To))
    binding.claim = binding.claim.hull(item.range.intersect(entry.range));
  return Outcome::Bound;
}

uint32_t MapSession::create(LockedIndex &index, EntryKind kind, HostRange range, const Item &item) {
  HostAddress base = kind == EntryKind::AttachedPointer ? range.begin : item.base;
  Entry &entry = entries_.take();
  entry.describe(kind, range, base, item.name, construct_->location);
  entry.state.store(EntryState::Filling, std::memory_order_relaxed);
  index.insert(entry);
  if (kind == EntryKind::InPlace)
    entry.device = DeviceAddress(range.begin.value());

  entry.binding = static_cast<uint32_t>(bindings_.size());
  size_t alignment = alignmentInCrowd(alignmentToKeep(base, range.begin), range.size(),
                                      index.crowdAt(range.begin));
  Binding &binding =
      bindings_.emplace_back(entry, entry.generation.load(std::memory_order_relaxed), entry.shards);
  binding.name = item.name;
  binding.alignment = static_cast<uint16_t>(alignment);
  binding.isOwned = binding.isNew = true;
  hasNewEntries_ = true;
  return entry.binding;
}

MapSession::Outcome MapSession::bindAttachment(LockedIndex &index, Attachment &attachment) {
  attachment.cellBinding = attachment.targetBinding = kNoIndex;
  bool isAlways = attachment.when != Attachment::When::EitherIsNew || attachesAlways_;
  if (!isAlways && !hasNewEntries_)
    return Outcome::Bound;
  Found holder = index.find(attachment.cell);
  if (!holder)
    return Outcome::Retry;
  bool mapsPointer = attachment.when == Attachment::When::AlwaysMappingPointer && !mapsInPlace_;
  if (!*holder && mapsPointer)
    holder = bindings_[create(index, EntryKind::AttachedPointer, attachment.cell,
                              list_.items[attachment.item])]
                 .entry;
  if (!*holder || !(*holder)->range.contains(attachment.cell) ||
      (*holder)->kind == EntryKind::InPlace)
    return Outcome::Bound;

  Item cell{.range = attachment.cell, .type = MapType::LookupOnly};
  if (mapsPointer && (*holder)->kind == EntryKind::AttachedPointer)
    cell.type = {};
  if (Outcome outcome = bindExisting(index, cell, **holder); outcome != Outcome::Bound)
    return outcome;
  Item target{.range = {attachment.target, attachment.target}, .type = MapType::LookupOnly};
  if (attachment.item != kNoIndex)
    target.binding = list_.items[attachment.item].binding;
  else if (Outcome outcome = bindPointer(index, target); outcome != Outcome::Bound)
    return outcome;

  Binding &cellBinding = bindings_[cell.binding];
  bool isTargetNew = target.isBound() && bindings_[target.binding].isNew;
  if (!cellBinding.isNew && !isTargetNew && !isAlways)
    return Outcome::Bound;
  // With no target there is nothing to attach to, but a new pointer still needs the host's value.
  if (!target.isBound() && !mapsInPlace_ && !(mapsPointer && cellBinding.isNew))
    return Outcome::Bound;
  attachment.targetBinding = target.isBound() ? target.binding : kNoIndex;

  if (!cellBinding.isNew) {
    if ((*holder)->isClaimed(attachment.cell))
      return blockedBy(**holder);
    if (!isTargetNew && attachment.cell.size() == sizeof(uint64_t) &&
        (*holder)->isAttached({attachment.cell, attachedValue(attachment)}))
      return Outcome::Bound;
    cellBinding.claim = cellBinding.claim.hull(attachment.cell);
    cellBinding.attaches = true;
  }
  attachment.cellBinding = cell.binding;
  return Outcome::Bound;
}

MapSession::Outcome MapSession::checkClaims(LockedIndex &index) {
  for (Binding &binding : bindings_) {
    if (binding.claim.empty()) [[likely]]
      continue;
    if (!index.tryAdd(binding.shards))
      return Outcome::Retry;
    // A download that was planned before an attachment would bring the device address back.
    Entry &entry = *binding.entry;
    if (binding.attaches ? entry.hasCopiesInFlight() : entry.isClaimed(binding.claim))
      return blockedBy(entry);
  }
  return Outcome::Bound;
}

void MapSession::countEntering() {
  bool hasOldEntries = false;
  for (Binding &binding : bindings_) {
    Entry &entry = *binding.entry;
    if (binding.countsDynamic && !entry.isInfinite())
      ++entry.dynamicCount;
    entry.holdCount += binding.countsHold;
    if (!binding.claim.empty())
      entry.claim(binding.claim);
    hasOldEntries |= !binding.isNew;
  }
  if (activity::isOn())
    recordCounts();
  if (!hasOldEntries)
    return;
  // An entry that is only looked up may go away once the shards are released.
  for (Item &item : list_.items) {
    if (!item.isBound() || bindings_[item.binding].isNew)
      continue;
    Entry &entry = *bindings_[item.binding].entry;
    item.shift = entry.shift();
    if (isBorrowing_ && (isBorrowable(item) || isLookedUpAlone(item)) &&
        !bindings_[item.binding].resistsLoans)
      loans_.remember(item.range.begin, entry);
  }
  if (!attaches_)
    return;
  for (Attachment &attachment : list_.attachments)
    if (attachment.cellBinding != kNoIndex && attachment.targetBinding != kNoIndex &&
        !bindings_[attachment.targetBinding].isNew)
      attachment.value = attachedValue(attachment);
}

void MapSession::unbindEntering(LockedIndex &index) {
  for (Binding &binding : llvm::reverse(bindings_))
    if (binding.isNew) {
      index.erase(*binding.entry);
      entries_.giveBack(*binding.entry);
    }
  bindings_.clear();
}

/// A section is then bound after any that contains it, and `close` ones after all others.
void MapSession::orderLargestFirst() {
  order_.resize(list_.items.size());
  std::iota(order_.begin(), order_.end(), 0);
  llvm::sort(order_, [&](uint32_t a, uint32_t b) {
    auto rank = [&](uint32_t position) {
      const Item &item = list_.items[position];
      return std::tuple(mapsInPlace_ && item.type.any(MapType::Close),
                        item.type.any(MapType::Implicit), ~item.range.size(), position);
    };
    return rank(a) < rank(b);
  });
  cellByTarget_.clear();
  if (mapsInPlace_)
    for (const Attachment &attachment : list_.attachments)
      if (attachment.target.value() < SIZE_MAX / 2) // Clear of DenseMap's reserved keys.
        cellByTarget_[attachment.target.pointer()] = attachment.cell.begin;
}

Found MapSession::findInPlaceHolder(LockedIndex &index, const Item &item) {
  if (!item.type.any(MapType::Close) || item.type.any(MapType::Parameter))
    return nullptr;
  HostAddress cell = cellByTarget_.lookup(item.range.begin.pointer());
  Found holder = cell ? index.findByte(cell) : nullptr;
  return holder && *holder && (*holder)->kind != EntryKind::InPlace ? nullptr : holder;
}

} // namespace ferry

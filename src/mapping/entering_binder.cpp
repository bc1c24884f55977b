#include "mapping/entering_binder.h"

#include "mapping/block_packer.h"
#include "mapping/errors.h"
#include "platform/cpu/cpu.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace ferry {
namespace {

constexpr size_t kLargestDescriptor = 512;

/// Keeping an alignment beyond an object's size costs padding, which tables with very many small
/// mappings cannot afford. No access to the object can need it.
size_t alignmentInCrowd(size_t alignment, size_t size, size_t crowd) {
  constexpr size_t kLargestThinCrowd = 256;
  if (crowd <= kLargestThinCrowd)
    return alignment;
  return std::min(alignment, std::max(kCacheLineSize, std::bit_floor(size)));
}

} // namespace

bool EnteringBinder::isBorrowable(const Item &item) const {
  if (!item.type.any(MapType::Always | MapType::Hold | MapType::PointerAndObject |
                     MapType::LookupOnly)) [[likely]]
    return true;
  return comparesDescriptors_ && !item.type.any(MapType::Hold | MapType::LookupOnly) &&
         (!item.type.any(MapType::Always) ||
          (!item.type.any(MapType::From) && item.range.size() <= kLargestDescriptor));
}

/// An attachment needs its target's binding, which only the table gives.
bool EnteringBinder::isLookedUpAlone(const Item &item) const {
  return item.type.any(MapType::LookupOnly) && !work_.list.attachesAlways;
}

/// Returns false if the item needs the table.
inline bool EnteringBinder::proposeLoan(Item &item) {
  if (isBorrowable(item) && work_.loans.propose(item)) [[likely]]
    return true;
  if (isLookedUpAlone(item) && work_.loans.lookUp(item))
    return true;
  if (item.range.end || item.type.any(MapType::Present))
    return false;
  item.binding = Item::kUnmatched; // A null pointer.
  return true;
}

bool EnteringBinder::borrowAll() {
  comparesDescriptors_ = work_.list.attachesAlways && work_.plan.copiesDirectly() &&
                         !attachesAlways_ && !work_.table.sharesHostMemory() &&
                         !work_.table.shared().any();
  bool isAll = true;
  if (comparesDescriptors_) {
    isAll = proposeWithDescriptors();
  } else {
    for (Item &item : work_.list.items)
      isAll &= proposeLoan(item);
    isAll &= !work_.list.attachesAlways && !attachesAlways_;
  }
  if (!isAll)
    return false;
  if (!takeLoans()) [[unlikely]] {
    withdrawLoans();
    return false;
  }
  entered_.bindings.clear();
  entered_.hasNewEntries = entered_.attaches = false;
  return true;
}

/// A pointer's target is borrowed only if the item before it holds the pointer, and is borrowed.
bool EnteringBinder::proposeWithDescriptors() {
  bool isAll = true;
  Item *items = work_.list.items.data(), *next = items;
  auto proposeUpTo = [&](const Item *end) {
    for (; next < end; ++next)
      isAll &= proposeLoan(*next);
  };
  for (const Attachment &attachment : work_.list.attachments) {
    if (attachment.item == kNoIndex) {
      isAll &= attachment.when == Attachment::When::EitherIsNew;
      continue;
    }
    Item &target = items[attachment.item];
    proposeUpTo(&target);
    next = &target + 1;
    const Item &holder = items[std::max(attachment.item, 1U) - 1];
    isAll &= holder.binding == Item::kBorrowed && holder.range.contains(attachment.cell) &&
             isBorrowable(target) && work_.loans.propose(target);
  }
  proposeUpTo(items + work_.list.items.size());
  return isAll;
}

inline bool EnteringBinder::takeLoans() {
  return work_.loans.take([&] { return !comparesDescriptors_ || areDescriptorsCurrent(); });
}

bool EnteringBinder::areDescriptorsCurrent() const {
  const std::vector<Item> &items = work_.list.items;
  auto pointer = work_.list.attachments.begin(), end = work_.list.attachments.end();
  size_t loan = 0;
  for (size_t index = 0; index < items.size(); ++index) {
    const Item &item = items[index];
    if (item.binding != Item::kBorrowed)
      continue;
    // The next pointer whose target is borrowed.
    while (pointer != end && (pointer->item == kNoIndex || pointer->item < index ||
                              items[pointer->item].binding != Item::kBorrowed))
      ++pointer;
    if (pointer != end && pointer->item == index) {
      const Entry &holder = work_.loans.proposed(loan - 1);
      if (holder.kind == EntryKind::AttachedPointer || holder.hasCopiesInFlight() ||
          !holder.isAttached({pointer->cell, item.translatedBase()}))
        return false;
    }
    const Entry &entry = work_.loans.proposed(loan++);
    if (!item.type.all(MapType::Always | MapType::To))
      continue;
    HostRange sent = item.range;
    if (pointer != end && pointer->cell.begin == sent.begin && sent.contains(pointer->cell))
      sent.begin = pointer->cell.end;
    if (!entry.range.contains(item.range) || entry.hasCopiesInFlight() ||
        std::memcmp(sent.begin.pointer(), entry.translate(sent.begin).pointer(), sent.size()) != 0)
      return false;
  }
  return true;
}

void EnteringBinder::withdrawLoans() {
  work_.loans.withdraw();
  for (Item &item : work_.list.items) {
    item.binding = Item::kUnresolved;
    item.shift = 0;
  }
}

Error EnteringBinder::bindAndCount(bool isBorrowing) {
  isBorrowing_ = isBorrowing;
  comparesDescriptors_ &= isBorrowing;
  entered_.bindings.clear();
  order_.clear();
  entered_.isInPlace = work_.table.sharesHostMemory();
  if (entered_.isInPlace) [[unlikely]] {
    // A `close` item must know what is mapped in place, also by an enclosing construct.
    bool hasClose =
        llvm::any_of(work_.list.items, [](auto &item) { return item.type.any(MapType::Close); });
    recordsInPlace_ = hasClose || work_.construct->kind != ConstructKind::Target;
    if (hasClose)
      orderLargestFirst();
  }

  LockedIndex index(work_.table.index());
  for (Backoff backoff;; index.restart()) {
    Outcome outcome = bindAll(index);
    if (work_.patience != Patience::Waits && !isWithinPatience(outcome)) [[unlikely]] {
      unbind(index);
      index.release();
      return Workspace::declined();
    }
    if (outcome == Outcome::Bound) [[likely]] {
      // Taken under the shards, the loans are part of the same atomic step.
      if (takeLoans()) [[likely]] {
        count();
        return Error::success();
      }
      withdrawLoans();
    }
    MappingInfo conflicting =
        outcome == Outcome::Conflict ? obstacle_.entry().info() : MappingInfo();
    unbind(index);
    if (outcome == Outcome::Blocked) {
      obstacle_.waitOut(work_.table, index, backoff);
    } else if (outcome == Outcome::Missing || outcome == Outcome::Conflict) {
      index.release();
      work_.loans.withdraw();
      return outcome == Outcome::Missing
                 ? notPresent(obstacle_.item(), MapPhase::Enter, work_.table)
                 : extendsMapping(obstacle_.item(), conflicting);
    }
  }
}

bool EnteringBinder::isWithinPatience(Outcome outcome) const {
  size_t most = work_.patience == Patience::CopiesLittle ? TransferPlan::kLargestStagedPiece : 0;
  auto copiesMore = [&](const EnteringBinding &binding) {
    return (binding.isNew() ? binding.entry->range : binding.claim).size() > most;
  };
  return outcome != Outcome::Blocked &&
         (work_.patience == Patience::Declines || llvm::none_of(entered_.bindings, copiesMore));
}

Outcome EnteringBinder::bindAll(LockedIndex &index) {
  entered_.hasNewEntries = false;
  bool hasPointers = false;
  for (size_t position = 0; position < work_.list.items.size(); ++position) {
    Item &item = work_.list.items[order_.empty() ? position : order_[position]];
    if (!item.needsTable())
      continue;
    if (item.range.empty() || item.type.any(MapType::LookupOnly))
      hasPointers = true;
    else
      FERRY_TRY_BIND(bindSection(index, item));
  }
  // Pointers come after all sections, so that they match those of the same construct.
  if (hasPointers)
    for (Item &item : work_.list.items)
      if (item.needsTable() && (item.range.empty() || item.type.any(MapType::LookupOnly)))
        FERRY_TRY_BIND(bindPointer(index, item));
  FERRY_TRY_BIND(bindAttachments(index));
  return checkClaims(index);
}

Outcome EnteringBinder::bindAttachments(LockedIndex &index) {
  entered_.attaches =
      work_.list.attachesAlways || (!work_.list.attachments.empty() && attachesAlways_);
  if (!entered_.attaches && entered_.hasNewEntries && !work_.list.attachments.empty()) {
    // Most pointers are local variables that lie together and are not mapped: one lookup says so.
    HostRange cells = work_.list.attachments.front().cell;
    for (const Attachment &attachment : work_.list.attachments)
      cells = {std::min(cells.begin, attachment.cell.begin),
               std::max(cells.end, attachment.cell.end)};
    entered_.attaches =
        !work_.usesFastPaths || cells.size() > kSmallPageSize || index.find(cells) != nullptr;
  }
  if (entered_.attaches)
    for (Attachment &attachment : work_.list.attachments)
      FERRY_TRY_BIND(bindAttachment(index, attachment));
  return Outcome::Bound;
}

Outcome EnteringBinder::bindSection(LockedIndex &index, Item &item) {
  Found found = index.find(item.range);
  if (!found)
    return Outcome::Retry;
  item.binding = Item::kUnmatched;
  if (*found)
    return bindExisting(index, item, **found);

  EntryKind kind = EntryKind::Mapped;
  if (entered_.isInPlace) [[unlikely]] {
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
    return obstacle_.refuse(Outcome::Missing, item);
  item.binding = create(index, kind, item.range, item);
  entered_.bindings[item.binding].count(item.type);
  return Outcome::Bound;
}

Outcome EnteringBinder::bindPointer(LockedIndex &index, Item &item) {
  item.binding = Item::kUnmatched;
  Found found = item.range.end ? index.match(item.range) : nullptr;
  if (!found)
    return Outcome::Retry;
  if (*found)
    return bindExisting(index, item, **found);
  bool isMissing = item.type.any(MapType::Present) && !entered_.isInPlace;
  return isMissing ? obstacle_.refuse(Outcome::Missing, item) : Outcome::Bound;
}

Outcome EnteringBinder::bindExisting(LockedIndex &index, Item &item, Entry &entry) {
  if (!index.tryAdd(LockedIndex::homeOf(entry)))
    return Outcome::Retry;
  uint32_t number = bind(entered_.bindings, entry);
  EnteringBinding &binding = entered_.bindings[number];
  if (!binding.isNew() && !entry.isReady())
    return obstacle_.blockedBy(entry);

  bool isInPlace = entry.kind == EntryKind::InPlace;
  if (!item.range.empty() && !entry.range.contains(item.range) &&
      !item.type.any(MapType::Implicit | MapType::LookupOnly)) [[unlikely]] {
    if (isInPlace)
      return Outcome::Bound;
    if (!binding.isNew() || !order_.empty())
      return obstacle_.refuse(
          item.type.any(MapType::Present) ? Outcome::Missing : Outcome::Conflict, item, &entry);
    orderLargestFirst(); // An earlier item of this construct may lie inside this one.
    return Outcome::Retry;
  }
  // `present` asks about the time before the construct (OpenMP 5.2, 5.8.3).
  if (binding.isNew() && item.type.any(MapType::Present) && !isInPlace)
    return obstacle_.refuse(Outcome::Missing, item);

  item.binding = number;
  if (item.type.any(MapType::LookupOnly))
    return Outcome::Bound;
  binding.count(item.type);
  if (binding.isNew())
    return Outcome::Bound;
  if (entry.borrower.load(std::memory_order_relaxed) && work_.loans.isProposed(entry)) {
    withdrawLoans(); // A loan beside a reference would count twice.
    isBorrowing_ = false;
    return Outcome::Retry;
  }
  binding.resistsLoans |= !isBorrowable(item);
  if (item.type.all(MapType::Always | MapType::To))
    binding.claim = binding.claim.hull(item.range.intersect(entry.range));
  return Outcome::Bound;
}

uint32_t EnteringBinder::create(LockedIndex &index, EntryKind kind, HostRange range,
                                const Item &item) {
  HostAddress base = kind == EntryKind::AttachedPointer ? range.begin : item.base;
  Entry &entry = work_.entries.take();
  entry.describe(kind, range, base, item.name, work_.construct->location);
  entry.state.store(EntryState::Filling, std::memory_order_relaxed);
  index.insert(entry);
  if (kind == EntryKind::InPlace)
    entry.device = DeviceAddress(range.begin.value());

  entry.binding = static_cast<uint32_t>(entered_.bindings.size());
  size_t alignment = alignmentInCrowd(alignmentToKeep(base, range.begin), range.size(),
                                      index.crowdAt(range.begin));
  EnteringBinding &binding = entered_.bindings.emplace_back(entry);
  binding.name = item.name;
  binding.alignment = static_cast<uint16_t>(alignment);
  binding.tenure = EnteringBinding::Tenure::Filling;
  entered_.hasNewEntries = true;
  return entry.binding;
}

Outcome EnteringBinder::bindAttachment(LockedIndex &index, Attachment &attachment) {
  attachment.cellBinding = attachment.targetBinding = kNoIndex;
  bool isAlways = attachment.when != Attachment::When::EitherIsNew || attachesAlways_;
  if ((!isAlways && !entered_.hasNewEntries) ||
      (attachment.item != kNoIndex && work_.list.items[attachment.item].binding == Item::kBorrowed))
    return Outcome::Bound;
  Found holder = index.find(attachment.cell);
  if (!holder)
    return Outcome::Retry;
  bool mapsPointer =
      attachment.when == Attachment::When::AlwaysMappingPointer && !entered_.isInPlace;
  if (!*holder && mapsPointer)
    holder = entered_
                 .bindings[create(index, EntryKind::AttachedPointer, attachment.cell,
                                  work_.list.items[attachment.item])]
                 .entry;
  if (!*holder || !(*holder)->range.contains(attachment.cell) ||
      (*holder)->kind == EntryKind::InPlace)
    return Outcome::Bound;

  Item cell{.range = attachment.cell, .type = MapType::LookupOnly};
  if (mapsPointer && (*holder)->kind == EntryKind::AttachedPointer)
    cell.type = {};
  FERRY_TRY_BIND(bindExisting(index, cell, **holder));
  Item target{.range = {attachment.target, attachment.target}, .type = MapType::LookupOnly};
  if (attachment.item != kNoIndex)
    target.binding = work_.list.items[attachment.item].binding;
  else
    FERRY_TRY_BIND(bindPointer(index, target));

  EnteringBinding &cellBinding = entered_.bindings[cell.binding];
  bool isTargetNew = target.isBound() && entered_.bindings[target.binding].isNew();
  if (!cellBinding.isNew() && !isTargetNew && !isAlways)
    return Outcome::Bound;
  // With no target there is nothing to attach to, but a new pointer still needs the host's value.
  if (!target.isBound() && !entered_.isInPlace && !(mapsPointer && cellBinding.isNew()))
    return Outcome::Bound;
  attachment.targetBinding = target.isBound() ? target.binding : kNoIndex;

  if (!cellBinding.isNew()) {
    if ((*holder)->isClaimed(attachment.cell, work_.sharedQueue()))
      return obstacle_.blockedBy(**holder);
    if (!isTargetNew && attachment.cell.size() == sizeof(uint64_t) &&
        (*holder)->isAttached({attachment.cell, entered_.valueOf(attachment)}))
      return Outcome::Bound;
    cellBinding.claim = cellBinding.claim.hull(attachment.cell);
    cellBinding.attaches = true;
  }
  attachment.cellBinding = cell.binding;
  return Outcome::Bound;
}

Outcome EnteringBinder::checkClaims(LockedIndex &index) {
  for (EnteringBinding &binding : entered_.bindings) {
    if (binding.claim.empty()) [[likely]]
      continue;
    if (!index.tryAdd(binding.shards))
      return Outcome::Retry;
    // A download that was planned before an attachment would bring the device address back.
    Entry &entry = *binding.entry;
    if (binding.attaches ? entry.hasCopiesOutside(work_.sharedQueue())
                         : entry.isClaimed(binding.claim, work_.sharedQueue()))
      return obstacle_.blockedBy(entry);
  }
  return Outcome::Bound;
}

void EnteringBinder::count() {
  bool hasOldEntries = false, isData = work_.construct->kind != ConstructKind::Target;
  entered_.mayBeLast = false;
  for (EnteringBinding &binding : entered_.bindings) {
    Entry &entry = *binding.entry;
    if (binding.countsDynamic && !entry.isInfinite())
      ++entry.dynamicCount;
    entry.holdCount += binding.countsHold;
    if (isData)
      entry.lastingCount += binding.isCounted() ? 1 : 0;
    else if (binding.isCounted() && entry.lastingCount == 0 && !entry.isInfinite())
      entered_.mayBeLast = true;
    if (!binding.claim.empty())
      entry.claim(binding.claim, work_.sharedQueue());
    hasOldEntries |= !binding.isNew();
  }
  if (activity::isOn())
    work_.report.recordCounts(entered_.bindings, std::mem_fn(&EnteringBinding::isNew));
  if (!hasOldEntries)
    return;
  // An entry that is only looked up may go away once the shards are released.
  for (Item &item : work_.list.items) {
    if (!item.isBound() || entered_.bindings[item.binding].isNew())
      continue;
    Entry &entry = *entered_.bindings[item.binding].entry;
    item.shift = entry.shift();
    if (isBorrowing_ && (isBorrowable(item) || isLookedUpAlone(item)) &&
        !entered_.bindings[item.binding].resistsLoans)
      work_.loans.remember(item.range.begin, entry);
  }
  if (!entered_.attaches)
    return;
  for (Attachment &attachment : work_.list.attachments)
    if (attachment.cellBinding != kNoIndex && attachment.targetBinding != kNoIndex &&
        !entered_.bindings[attachment.targetBinding].isNew())
      attachment.value = entered_.valueOf(attachment);
}

void EnteringBinder::unbind(LockedIndex &index) {
  for (EnteringBinding &binding : llvm::reverse(entered_.bindings))
    if (binding.isNew()) {
      index.erase(*binding.entry);
      work_.entries.giveBack(*binding.entry);
    }
  entered_.bindings.clear();
}

/// A section is then bound after any that contains it, and `close` ones after all others.
void EnteringBinder::orderLargestFirst() {
  order_.resize(work_.list.items.size());
  std::iota(order_.begin(), order_.end(), 0);
  llvm::sort(order_, [&](uint32_t a, uint32_t b) {
    auto rank = [&](uint32_t position) {
      const Item &item = work_.list.items[position];
      return std::tuple(entered_.isInPlace && item.type.any(MapType::Close),
                        item.type.any(MapType::Implicit), ~item.range.size(), position);
    };
    return rank(a) < rank(b);
  });
  cellByTarget_.clear();
  if (entered_.isInPlace)
    for (const Attachment &attachment : work_.list.attachments)
      if (attachment.target.value() < SIZE_MAX / 2) // Clear of DenseMap's reserved keys.
        cellByTarget_[attachment.target.pointer()] = attachment.cell.begin;
}

Found EnteringBinder::findInPlaceHolder(LockedIndex &index, const Item &item) {
  if (!item.type.any(MapType::Close) || item.type.any(MapType::Parameter))
    return nullptr;
  HostAddress cell = cellByTarget_.lookup(item.range.begin.pointer());
  Found holder = cell ? index.findByte(cell) : nullptr;
  return holder && *holder && (*holder)->kind != EntryKind::InPlace ? nullptr : holder;
}

} // namespace ferry

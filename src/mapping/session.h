// One thread's work on one table: the mapping steps of a construct, from its items to its copies.
//
// Each step that changes the table is atomic, and has the same shape:
//   1. Bind: find every item's entry, locking shards on the way. If another construct is in the
//      way, change nothing, unlock, wait and start again.
//   2. Count: change each entry's counts once, however many items name it (OpenMP 5.2, 5.8.3).
//      Entries that are created or removed now belong to this construct. Unlock.
//   3. Copy, which never waits for another construct.
//   4. Settle: hand the entries over, or unlist and free them.
//
// A session keeps its buffers, so a steady program allocates nothing here. After a failure the
// table is as if the construct had never entered, or had exited without copying.
#pragma once

#include "mapping/block_packer.h"
#include "mapping/copier.h"
#include "mapping/strided.h"
#include "mapping/table.h"
#include "support/settings.h"

namespace ferry {

class MapSession {
public:
  /// The session must live for as long as any other session uses `table`.
  MapSession(Table &table, std::unique_ptr<Queue> queue);

  Table &table() { return table_; }
  TransferPlan &plan() { return plan_; }

  /// Starts a construct, and returns the list for its caller to fill. `construct` outlives it.
  ItemList &begin(const Construct &construct) {
    construct_ = &construct;
    list_.clear();
    bindings_.clear();
    return list_;
  }

  Error enterData();
  Error exitData();
  [[gnu::flatten, gnu::noinline]] Error update();
  /// Updates the pieces of `grid`. The item's range is their hull.
  Error updateStrided(const Item &hull, const Grid &grid);
  /// The lowest mapping that overlaps `bytes`.
  std::optional<FoundMapping> findMapping(HostRange bytes);

  /// Maps a region's items and writes their results. Uploads may still be queued, so the kernel
  /// goes in the plan's queue. After success, call exitRegion or abandonRegion.
  [[gnu::flatten]] Error enterRegion();
  /// Points the results that lie in shared variables at the copies that `image`'s code names.
  [[gnu::cold, gnu::noinline]] void preferCopiesOf(const Image &image);
  /// Waits for the kernel, copies back and unmaps.
  [[gnu::flatten]] Error exitRegion();
  [[gnu::cold, gnu::noinline]] void abandonRegion();

private:
  /// The construct's one handle on an entry.
  struct Binding {
    Binding(Entry &entry, uint64_t generation, ShardMask shards)
        : entry(&entry), generation(generation), shards(shards) {}

    Entry *entry; ///< Null once the construct has no more to do with it.
    uint64_t generation;
    ShardMask shards;
    /// The bytes that are copied while others can use the entry.
    HostRange claim;
    /// When leaving: the counts that the entry is left with.
    uint64_t dynamicAfter = 0;
    uint64_t holdAfter = 0;
    const char *name = nullptr; ///< For a new entry.
    uint16_t alignment = 0;     ///< For a new entry.
    bool countsDynamic = false;
    bool countsHold = false;
    bool deletes = false;
    bool attaches = false;
    /// An item that cannot be borrowed names the entry, so the next such region needs it counted.
    bool resistsLoans = false;
    /// It is not Ready, and this construct is the reason.
    bool isOwned = false;
    bool isNew = false;
    bool isLast = false;
    /// A new entry whose copy back was queued behind the kernel. It never becomes Ready.
    bool isCopiedBack = false;
    /// Another construct removed the entry, so its items have to be looked up again.
    bool isStale = false;

    bool isCounted() const { return countsDynamic || countsHold; }
    void count(MapType type) { (type.any(MapType::Hold) ? countsHold : countsDynamic) = true; }
  };

  /// How one attempt to bind ended.
  enum class Outcome : uint8_t {
    Bound,
    Retry,    ///< At once: a shard was busy, or the construct has changed its approach.
    Recount,  ///< Loans have become references.
    Blocked,  ///< By `blocker_`.
    Missing,  ///< `culprit_` must be present, and is not.
    Conflict, ///< `culprit_` reaches outside `blocker_`.
  };

  // session.cpp: what the steps share.
  uint32_t bind(Entry &entry);
  Outcome blockedBy(Entry &entry);
  Outcome refuse(Outcome why, const Item &item, Entry *entry = nullptr);
  [[gnu::cold, gnu::noinline]] void waitForBlocker(LockedIndex &index, Backoff &backoff);
  Copier::Request requestFor(const Item &item) const;
  bool mayCopyUnderLock(size_t bytes) const;

  // report.cpp
  [[gnu::cold, gnu::noinline]] void reportItem(const Item &item, MapPhase phase);
  [[gnu::cold, gnu::noinline]] void recordCounts();
  [[gnu::cold, gnu::noinline]] void reportStorage(uint32_t binding);
  [[gnu::cold, gnu::noinline]] StorageEvent storageEvent(uint32_t binding) const;
  StorageEvent storageEvent(const PrivateItem &item) const;

  // bind_entering.cpp
  bool isLookedUpAlone(const Item &item) const;
  bool borrowAll();
  [[gnu::cold, gnu::noinline]] void stopBorrowing();
  [[gnu::flatten, gnu::noinline]] Error bindAndCountEntering();
  Outcome bindEntering(LockedIndex &index);
  Outcome bindSection(LockedIndex &index, Item &item);
  Outcome bindPointer(LockedIndex &index, Item &item);
  [[gnu::noinline]] Outcome bindExisting(LockedIndex &index, Item &item, Entry &entry);
  uint32_t create(LockedIndex &index, EntryKind kind, HostRange range, const Item &item);
  Outcome bindAttachments(LockedIndex &index);
  [[gnu::noinline]] Outcome bindAttachment(LockedIndex &index, Attachment &attachment);
  Outcome checkClaims(LockedIndex &index);
  void countEntering();
  [[gnu::cold, gnu::noinline]] void unbindEntering(LockedIndex &index);
  [[gnu::cold, gnu::noinline]] void orderLargestFirst();
  [[gnu::cold, gnu::noinline]] Found findInPlaceHolder(LockedIndex &index, const Item &item);

  // fill.cpp
  [[gnu::flatten, gnu::noinline]] Error fill();
  [[gnu::noinline]] Error submitRegionUploads();
  uint64_t attachedValue(const Attachment &attachment) const;
  void writeResults();
  Error allocate();
  [[gnu::cold, gnu::noinline]] Error pinNewEntries();
  [[gnu::noinline]] void recordAttachments();
  [[gnu::noinline]] Error writeAttachments();
  Error uploadItems();
  Error uploadPrivates();
  void settle();

  // exit.cpp
  [[gnu::noinline]] Error completeRegion();
  void releasePrivates();
  void prepareToLeave();
  [[gnu::flatten, gnu::noinline]] Error leave();
  void countLeaving();
  Error downloadItems();
  void removeOwned(LockedIndex &index);
  [[gnu::cold, gnu::noinline]] void beforeRemoval();

  // bind_leaving.cpp
  Outcome bindLeaving(LockedIndex &index);
  [[gnu::cold, gnu::noinline]] void bindLoans();
  Outcome keepBindings(LockedIndex &index);
  Outcome bindLeavingItem(LockedIndex &index, Item &item);
  Outcome bindLeavingPointer(LockedIndex &index, const Attachment &attachment);
  Outcome bindForRemoval(LockedIndex &index, Entry &entry, uint32_t &binding);
  Outcome decideLast(LockedIndex &index);
  bool isCopiedBackNow(const Item &item) const;

  // update.cpp
  Error bindUpdating(LockedIndex &index);
  Outcome tryBindUpdating(LockedIndex &index);
  void beginUpdate(LockedIndex &index);
  Error updateItems();
  Error endUpdate(Error copying);

  Table &table_;
  Allocator &allocator_;
  const bool usesFastPaths_;
  const bool attachesAlways_;
  const Policy pinsMappings_;

  const Construct *construct_ = nullptr;
  ItemList list_;
  std::vector<Binding> bindings_;
  bool isBorrowing_ = false;
  bool hasNewEntries_ = false;
  bool attaches_ = false;
  bool hasUnresolved_ = false;
  bool convertsLoans_ = false;
  size_t bytesToCopy_ = 0; ///< By an update, or on leaving.

  /// The order in which sections are bound; empty for the order of the list.
  llvm::SmallVector<uint32_t, 0> order_;
  /// Under unified shared memory with `close` items: the pointer attached to each target.
  llvm::DenseMap<const void *, HostAddress> cellByTarget_;
  bool mapsInPlace_ = false;
  bool recordsInPlace_ = false;

  const Item *culprit_ = nullptr;
  Entry *blocker_ = nullptr;
  uint64_t blockerGeneration_ = 0;

  /// While somebody listens: each binding's mapping as it was counted, and what has been said.
  struct Counted {
    MappingInfo mapping;
    bool isCountReported = false;
    bool isStorageReported = false;
  };
  llvm::SmallVector<Counted, 0> counted_;
  uint64_t nanosecondsPerAllocation_ = 0;

  TransferPlan plan_;
  Copier copier_;
  BlockPacker packer_;
  /// Marks the end of a region's uploads, when others should not have to wait for its kernel.
  std::unique_ptr<Event> uploaded_;
  bool isUploadMarked_ = false;
  bool copiesBackEarly_ = false;
  EntryCache entries_;
  Loans loans_;
};

} // namespace ferry

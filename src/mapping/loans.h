// The fast path: a `target` region borrows an entry that is present, and leaves its count alone.
//
// Counting would make threads that share an entry fight over its cache line. A loan is written only
// to memory of the region's own thread. Whoever might take a count to zero first stops the entry
// from lending, then turns each outstanding loan into the reference that it stands for.
//
// One lock guards all the loans of a region, so they are taken, recalled and returned as one step.
// It comes after the shards in the lock order.
#pragma once

#include "mapping/index.h"
#include "mapping/item.h"

#include <span>

namespace ferry {

/// All the Loans of one table. They join, and stay for as long as the table is used.
class Borrowers {
public:
  /// Until then, it cannot borrow.
  void add(Loans &loans);

  /// Stops `entry` from lending, and adds whoever may hold a loan of it to `holder`.
  static void stopLending(Entry &entry, Loans *&holder);
  /// Turns `holder`'s loans of stopped entries into references, if `index` holds their shards.
  [[gnu::noinline]] void recall(Loans *holder, const LockedIndex &index);

private:
  std::atomic<Loans *> first_{nullptr};
};

/// One thread's loans, and its memory of where entries were found.
class Loans {
public:
  static Loans *everyone() { return reinterpret_cast<Loans *>(alignof(Loans)); }

  /// Lets later regions borrow `entry` for items that start at `address`. Needs its home shard.
  [[gnu::noinline]] void remember(HostAddress address, Entry &entry);

  /// If `item` can probably be borrowed, marks it so and adds it to what take() will ask for.
  bool propose(Item &item) {
    const Memo *memo = count_ < loans_.size() ? memoFor(item) : nullptr;
    if (!memo)
      return false;
    Loan &loan = loans_[count_++];
    loan.entry = memo->entry;
    loan.generation = memo->generation;
    loan.convertedIn = 0;
    item.binding = Item::kBorrowed;
    item.shift = memo->shift;
    return true;
  }
  /// Translates an item that takes no reference, and so needs no loan, if its entry is known.
  bool lookUp(Item &item) {
    const Memo *memo = memoFor(item);
    if (!memo)
      return false;
    item.binding = Item::kRemembered;
    item.shift = memo->shift;
    return true;
  }
  bool isProposed(const Entry &entry) const;
  void withdraw() { count_ = 0; }

  /// Takes all the proposed loans, or none. `approves` may look at their entries, which cannot go
  /// meanwhile, and refuse.
  template <typename Check> bool take(Check approves) {
    if (count_ == 0)
      return true;
    Locked locked(lock_);
    for (uint32_t index = 0; index < count_; ++index)
      if (!lendsToMe(*loans_[index].entry, loans_[index].generation))
        return false;
    if (!approves())
      return false;
    outstanding_ = count_;
    return true;
  }
  /// Loans are numbered in the order of their items.
  const Entry &proposed(size_t number) const { return *loans_[number].entry; }

  /// Returns all loans, unless one was recalled: the region then owns a reference, and must exit
  /// in the general way, after convertAll().
  bool giveBack() {
    if (count_ == 0)
      return true;
    Locked locked(lock_);
    if (wasRecalled_)
      return false;
    outstanding_ = count_ = 0;
    return true;
  }

  /// Calls `visit(entry, generation, shards)` for each loan, in the order of the items.
  void forEach(llvm::function_ref<void(Entry &, uint64_t, ShardMask)> visit);
  /// Needs the home shards of all that is borrowed.
  [[gnu::noinline]] void convertAll();

private:
  friend class Borrowers;
  static constexpr unsigned kMemoBits = 10;
  static constexpr size_t kWays = 4;

  struct Memo {
    HostRange range;
    Entry *entry = nullptr;
    uint64_t generation = 0;
    size_t shift = 0;
  };
  struct Loan {
    Entry *entry;
    uint64_t generation;
    /// The entry's shards once the loan is a reference, and empty until then.
    ShardMask convertedIn;
  };

  /// Several places for each address, so that a region's arrays do not keep evicting each other.
  /// Arrays often lie at equal distances, which one multiplication alone would not scatter.
  std::span<Memo, kWays> memosFor(HostAddress address) {
    uint64_t mixed = address.value() * 0x9e3779b97f4a7c15;
    size_t first = ((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93) >> (64 - kMemoBits);
    return std::span<Memo, kWays>(&memos_[first], kWays);
  }

  /// The borrower is read first, so that a reused entry's new one comes with its new generation.
  bool lendsToMe(const Entry &entry, uint64_t generation) const {
    const Loans *borrower = entry.borrower.load(std::memory_order_acquire);
    return (borrower == this || borrower == everyone()) &&
           entry.generation.load(std::memory_order_relaxed) == generation;
  }

  bool serves(const Memo &memo, const Item &item) const {
    bool matches = (memo.range.contains(item.range.begin) && item.range.end <= memo.range.end) ||
                   (item.type.any(MapType::Implicit) && memo.range.overlaps(item.range));
    return matches && lendsToMe(*memo.entry, memo.generation);
  }

  const Memo *memoFor(const Item &item) {
    for (const Memo &memo : memosFor(item.range.begin)) {
      if (!memo.entry)
        break;
      if (serves(memo, item))
        return &memo;
    }
    return nullptr;
  }

  void convert(llvm::function_ref<bool(const Entry &)> isWanted) FERRY_REQUIRES(lock_);

  SpinLock lock_;
  bool wasRecalled_ FERRY_GUARDED_BY(lock_) = false;
  /// Other threads look only at this many loans.
  uint32_t outstanding_ FERRY_GUARDED_BY(lock_) = 0;
  uint32_t count_ = 0;
  Loans *next_ = nullptr;
  std::array<Loan, 128> loans_;
  std::vector<Memo> memos_;
  uint32_t evictions_ = 0;
};

} // namespace ferry

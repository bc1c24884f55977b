// Chunks of one kind of memory, as the driver gave them. A freed one is kept for reuse, but other
// libraries cannot ask for it back, so the cache holds only what looks worth it:
//
// - Caches that draw on one memory share a CacheBudget: an eighth of what is free without them.
//   Beyond that, the oldest chunks go.
// - A large chunk is kept only once its size has been wanted again soon after a free. So one that
//   is used once goes straight back.
// - A chunk of a new size replaces the cached one that is nearest to it, as a buffer that grows or
//   shrinks will not want that again.
// - A chunk goes after a second without use. The sweeper sees to that if the program does not call.
//
// None of this applies to a budget's first few megabytes, so a small program measures nothing and
// has no sweeper. Thread-safe; the driver is called with no lock held.
#pragma once

#include "plugins/common/memory_driver.h"
#include "support/lock.h"

#include <chrono>
#include <list>
#include <map>

namespace ferry {

struct Chunk {
  DeviceRange raw;    ///< What the driver gave.
  DeviceRange usable; ///< The part that was asked for.
  /// Its size has been wanted again soon after a free.
  bool isInDemand = false;
};

class CacheBudget {
public:
  /// The part of the free memory that caches may hold is one in this many.
  static constexpr uint64_t kShare = 8;
  static constexpr uint64_t kAlwaysAllowed = uint64_t{8} << 20;

  bool needsSweeping() const { return cached_.load() > kAlwaysAllowed; }

private:
  friend class ChunkCache;

  std::atomic<uint64_t> cached_{0};
  std::atomic<uint64_t> allowance_{kAlwaysAllowed};
  /// Until when the allowance holds.
  std::atomic<std::chrono::milliseconds> expiry_{};
};

class ChunkCache {
public:
  /// `limit` holds whatever is free. Without a `budget` to share, the cache has one of its own.
  ChunkCache(MemoryDriver &driver, MemoryKind kind, uint64_t limit, CacheBudget *budget = nullptr)
      : driver_(driver), kind_(kind), limit_(limit), budget_(budget ? *budget : ownBudget_) {}

  /// The smallest cached chunk that holds `size` bytes with little waste, or else a new one.
  Expected<Chunk> take(size_t size, size_t alignment);
  /// Caches a chunk, or discards it.
  void keep(const Chunk &chunk);
  /// Gives a chunk straight back to the driver.
  void discard(const Chunk &chunk);
  /// Gives back the chunks that are idle, or that the budget no longer allows. It calls no malloc.
  void sweep();
  /// Gives all cached chunks back.
  void trim();
  /// The same in a child that has just been forked, unless a thread was changing the cache.
  void trimAfterFork();

  uint64_t cachedBytes() const;
  /// Everything that the driver has given and not got back, cached chunks included.
  uint64_t reservedBytes() const { return reserved_.load(std::memory_order_relaxed); }

private:
  using Time = std::chrono::milliseconds;
  struct Cached;
  using ByAge = std::list<Cached>;
  using BySize = std::multimap<size_t, ByAge::iterator>;
  struct Cached {
    Chunk chunk;
    Time freed;
    BySize::iterator sizeEntry;
  };
  /// A chunk that was given back on the guess that its size would not be wanted again.
  struct Dismissed {
    size_t size;
    Time freed;
  };

  std::optional<Chunk> takeCached(size_t size, size_t alignment);
  Expected<Chunk> takeNew(size_t size, size_t alignment);
  /// Returns whether the oldest chunk now has to go.
  bool add(const Chunk &chunk, uint64_t allowed, Time now);
  Chunk remove(ByAge::iterator cached) FERRY_REQUIRES(lock_);

  void noteDismissed(size_t size, Time freed) FERRY_REQUIRES(lock_);
  /// The size of the largest chunk that would serve `size` now, had it not been dismissed; or 0.
  size_t findDismissed(size_t size) const;
  void dismissNearest(size_t size);

  /// What the budget allows, given that `arriving` more bytes are about to be free.
  uint64_t allowance(Time now, uint64_t arriving);
  bool holdsTooMuch(uint64_t allowed, Time now) const FERRY_REQUIRES(lock_);
  /// Discards the oldest chunks for as long as that is so.
  void shrink(uint64_t allowed, Time now);

  MemoryDriver &driver_;
  const MemoryKind kind_;
  const uint64_t limit_;
  CacheBudget ownBudget_;
  CacheBudget &budget_;
  std::atomic<uint64_t> reserved_{0};
  /// Chunks that have left the cache, and not yet reached the driver.
  std::atomic<uint32_t> leaving_{0};

  mutable SpinLock lock_;
  ByAge byAge_ FERRY_GUARDED_BY(lock_);
  BySize bySize_ FERRY_GUARDED_BY(lock_);
  uint64_t cached_ FERRY_GUARDED_BY(lock_) = 0;
  std::vector<Dismissed> dismissed_ FERRY_GUARDED_BY(lock_);
  // Unused nodes of the two containers, so that a steady program never calls malloc here.
  ByAge spareAges_ FERRY_GUARDED_BY(lock_);
  std::vector<BySize::node_type> spareSizes_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry

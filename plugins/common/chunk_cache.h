// Chunks of one kind of memory, as the driver gave them. Freed ones are kept for reuse, up to a
// limit, beyond which the oldest go back. Thread-safe; the driver is called with no lock held.
#pragma once

#include "plugins/common/memory_driver.h"
#include "support/lock.h"

#include <list>
#include <map>

namespace ferry {

struct Chunk {
  DeviceRange raw;    ///< What the driver gave.
  DeviceRange usable; ///< The part that was asked for.
};

class ChunkCache {
public:
  ChunkCache(MemoryDriver &driver, MemoryKind kind, uint64_t limit)
      : driver_(driver), kind_(kind), limit_(limit) {}

  /// The smallest cached chunk that holds `size` bytes with little waste, or else a new one.
  Expected<Chunk> take(size_t size, size_t alignment);
  void keep(const Chunk &chunk);
  /// Gives a chunk straight back to the driver.
  void discard(const Chunk &chunk);
  /// Gives all cached chunks back.
  void trim();

  uint64_t cachedBytes() const;
  /// Everything that the driver has given and not got back, cached chunks included.
  uint64_t reservedBytes() const { return reserved_.load(std::memory_order_relaxed); }

private:
  struct Cached;
  using ByAge = std::list<Cached>;
  using BySize = std::multimap<size_t, ByAge::iterator>;
  struct Cached {
    Chunk chunk;
    BySize::iterator sizeEntry;
  };

  std::optional<Chunk> takeCached(size_t size, size_t alignment);
  Chunk remove(ByAge::iterator cached) FERRY_REQUIRES(lock_);
  void shrinkTo(uint64_t bytes);

  MemoryDriver &driver_;
  const MemoryKind kind_;
  const uint64_t limit_;
  std::atomic<uint64_t> reserved_{0};

  mutable SpinLock lock_;
  ByAge byAge_ FERRY_GUARDED_BY(lock_);
  BySize bySize_ FERRY_GUARDED_BY(lock_);
  uint64_t cached_ FERRY_GUARDED_BY(lock_) = 0;
  // Unused nodes of the two containers, so that a steady program never calls malloc here.
  ByAge spareAges_ FERRY_GUARDED_BY(lock_);
  std::vector<BySize::node_type> spareSizes_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry

// A caching allocator for one kind of memory on one device.
//
// Small blocks are cut from slabs, each of one size class; a large block is a slab of its own.
// Slabs come from a bounded ChunkCache. All bookkeeping is in host memory, as the host may not be
// able to touch the blocks. Threads use separate arenas, so they seldom meet. A block is released
// only after the work that uses it is complete, so nothing here knows of queues. HeldBlocks sees to
// that for work that the program has queued itself.
// Thread-safe. An arena's lock is a leaf.
#pragma once

#include "plugins/common/chunk_cache.h"

#include "llvm/ADT/FunctionExtras.h"

#include <array>

namespace ferry {

struct Slab;

/// A handle on a block, which may have several users.
struct Block {
  Slab *slab = nullptr;
  size_t index = 0; ///< A whole word: copying a struct with padding stalls.

  explicit operator bool() const { return slab != nullptr; }
  bool operator==(const Block &) const = default;
};

struct Allocation {
  DeviceAddress address;
  Block block;
};

struct AllocatorOptions {
  MemoryKind kind = MemoryKind::Device;
  uint64_t cacheLimit = 0;
  CacheBudget *budget = nullptr;
  /// Blocks above this size are exactly what the driver gives, and go straight back to it.
  uint64_t largestCached = UINT64_MAX;
  /// Called when the driver is out of memory, before the one retry.
  llvm::unique_function<void()> emptyCaches;
};

/// Supplies whole blocks in the driver's place.
class BlockSource {
public:
  virtual ~BlockSource() = default;
  /// Null declines.
  virtual DeviceAddress take(size_t size, size_t alignment) = 0;
  virtual void giveBack(DeviceRange block) = 0;
};

/// Has the last word on the blocks that Allocator::watch has found.
class BlockWatcher {
public:
  virtual ~BlockWatcher() = default;
  /// The block stays in use until Allocator::kWatcher users are released. No lock is held.
  virtual void lastUserLeft(Block block, DeviceRange range) = 0;
};

class Allocator {
public:
  /// Enough for every scalar type, and the least that any block has.
  static constexpr size_t kMinAlignment = 16;
  /// The number of users that a watcher counts for.
  static constexpr uint32_t kWatcher = 1U << 30;

  Allocator(MemoryDriver &driver, AllocatorOptions options);
  ~Allocator();

  /// `alignment` is a power of two, at most a page. The block has `users` users to begin with.
  [[gnu::noinline]] Expected<Allocation> allocate(size_t size, size_t alignment = kMinAlignment,
                                                  uint32_t users = 1);
  /// Removes users from a block, and frees it with the last.
  [[gnu::noinline]] void release(Block block, uint32_t users = 1);

  /// From now on, `source` is asked first for each block. Only the first call counts.
  void prefer(BlockSource &source) {
    BlockSource *none = nullptr;
    preferred_.compare_exchange_strong(none, &source);
  }

  /// Call it before the first allocation.
  void setWatcher(BlockWatcher &watcher) { watcher_ = &watcher; }
  /// Makes the watcher a user of the block around `address`, if one is in use there.
  std::optional<DeviceRange> watch(DeviceAddress address);

  /// Gives all unused memory back to the driver.
  void trim();
  // As the ChunkCache's.
  void sweep() { chunks_.sweep(); }
  void trimAfterFork() { chunks_.trimAfterFork(); }

  /// Whether separate requests may share driver memory. If not, callers do not pack data either.
  bool pools() const {
    return options_.largestCached != 0 && !preferred_.load(std::memory_order_relaxed);
  }
  uint64_t cachedBytes() const { return chunks_.cachedBytes(); }
  uint64_t reservedBytes() const { return chunks_.reservedBytes(); }

  struct Arena;

private:
  static constexpr size_t kArenaCount = 16;

  Arena &ownArena();
  Expected<Allocation> allocateInNewSlab(Arena &arena, size_t size, size_t alignment,
                                         uint32_t users);
  /// When memory is short, it settles for `leastSize`.
  Expected<Chunk> takeChunk(size_t size, size_t leastSize, size_t alignment);
  Allocation openSlab(Arena &arena, const Chunk &chunk, size_t blockSize, uint32_t sizeClass,
                      uint32_t users);
  void retire(Slab &slab);

  AllocatorOptions options_;
  std::atomic<BlockSource *> preferred_{nullptr};
  BlockWatcher *watcher_ = nullptr;
  ChunkCache chunks_;
  std::array<std::atomic<Arena *>, kArenaCount> arenas_{};
};

} // namespace ferry

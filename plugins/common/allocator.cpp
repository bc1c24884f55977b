#include "plugins/common/allocator.h"

#include "platform/cpu/cpu.h"

#include "absl/container/btree_map.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/simple_ilist.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace ferry {
namespace {

constexpr size_t kLargestSlabBlock = 256UZ << 10;
constexpr size_t kSmallestSlab = 64UZ << 10;
constexpr size_t kFewestBlocksPerSlab = 4;
constexpr uint32_t kNoSizeClass = UINT32_MAX;
constexpr uint32_t kFreeSlot = 1U << 31;

// Classes are 16, 32, 48 and 64 bytes, then four to each doubling. A size that is a multiple of an
// alignment therefore gets a class that is one too, and slabs start on a page.
constexpr uint32_t sizeClassOf(size_t size) {
  size_t last = size - 1;
  unsigned shift = std::bit_width(last | 127) - 3;
  return static_cast<uint32_t>(size_t{4} * (shift - 4) + (last >> shift));
}

constexpr size_t sizeOfClass(uint32_t sizeClass) {
  if (sizeClass < 8)
    return size_t{16} * (sizeClass + 1);
  return size_t{sizeClass % 4 + 5} << (sizeClass / 4 + 3);
}

constexpr size_t kSizeClassCount = sizeClassOf(kLargestSlabBlock) + 1;
static_assert(sizeOfClass(sizeClassOf(129)) == 160 && sizeOfClass(sizeClassOf(64)) == 64);
static_assert(sizeOfClass(kSizeClassCount - 1) == kLargestSlabBlock);

constinit std::atomic<unsigned> threadsWithArena{0};
[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned arenaTicket = 0;

} // namespace

/// All but its constant fields are guarded by its arena's lock.
struct Slab : llvm::ilist_node<Slab> {
  Allocator::Arena *arena = nullptr;
  Chunk chunk;
  size_t blockSize = 0;
  uint32_t sizeClass = kNoSizeClass;
  uint32_t freeCount = 0;
  uint32_t firstFree = 0;
  bool hasMemory = false;
  /// For a block in use, its users. For a free one, kFreeSlot plus the index of the next.
  llvm::SmallVector<uint32_t, 4> slots;

  void reset(const Chunk &memory, size_t size, uint32_t ofClass) {
    chunk = memory;
    hasMemory = true;
    blockSize = size;
    sizeClass = ofClass;
    freeCount = ofClass == kNoSizeClass ? 1 : static_cast<uint32_t>(memory.usable.size() / size);
    firstFree = 0;
    slots.resize_for_overwrite(freeCount);
    for (uint32_t index = 0; index < freeCount; ++index)
      slots[index] = kFreeSlot + index + 1;
  }

  Allocation take(uint32_t users) {
    uint32_t index = firstFree;
    firstFree = std::exchange(slots[index], users) - kFreeSlot;
    --freeCount;
    return {chunk.usable.begin + index * blockSize, {this, index}};
  }

  DeviceRange rangeOf(size_t index) const {
    return DeviceRange::ofSize(chunk.usable.begin + index * blockSize, blockSize);
  }
  bool isUnused() const { return freeCount == slots.size(); }
};

struct alignas(kCacheLineSize) Allocator::Arena {
  using Slabs = llvm::simple_ilist<Slab>;

  SpinLock lock;
  /// By class, the slabs that have a free block. Only a slab that is alone there stays unused.
  std::array<Slabs, kSizeClassCount> open FERRY_GUARDED_BY(lock);
  /// Records without memory, for reuse.
  Slabs spare FERRY_GUARDED_BY(lock);
  std::vector<std::unique_ptr<Slab>> records FERRY_GUARDED_BY(lock);
  /// The slabs that have memory, by where it ends. It is kept only from the first search on.
  std::optional<absl::btree_map<DeviceAddress, Slab *>> byEnd FERRY_GUARDED_BY(lock);

  /// The slab that holds `address`, or null.
  Slab *find(DeviceAddress address) FERRY_REQUIRES(lock) {
    if (!byEnd) {
      byEnd.emplace();
      for (const std::unique_ptr<Slab> &slab : records)
        if (slab->hasMemory)
          byEnd->emplace(slab->chunk.usable.end, slab.get());
    }
    auto found = byEnd->upper_bound(address);
    bool holds = found != byEnd->end() && found->second->chunk.usable.contains(address);
    return holds ? found->second : nullptr;
  }
};

Allocator::Allocator(MemoryDriver &driver, AllocatorOptions options)
    : options_(std::move(options)),
      chunks_(driver, options_.kind, options_.cacheLimit, options_.budget) {}

Allocator::~Allocator() {
  for (std::atomic<Arena *> &arena : arenas_)
    delete arena.load();
}

Allocator::Arena &Allocator::ownArena() {
  if (arenaTicket == 0) [[unlikely]]
    arenaTicket = threadsWithArena.fetch_add(1, std::memory_order_relaxed) + 1;
  std::atomic<Arena *> &slot = arenas_[arenaTicket % kArenaCount];
  Arena *arena = slot.load(std::memory_order_acquire);
  if (arena) [[likely]]
    return *arena;
  auto made = std::make_unique<Arena>();
  return slot.compare_exchange_strong(arena, made.get()) ? *made.release() : *arena;
}

Expected<Allocation> Allocator::allocate(size_t size, size_t alignment, uint32_t users) {
  Arena &arena = ownArena();
  if (BlockSource *source = preferred_.load(std::memory_order_acquire)) [[unlikely]]
    if (DeviceAddress begin =
            size - 1 < SIZE_MAX / 4 ? source->take(size, alignment) : DeviceAddress())
      return openSlab(arena, {{}, DeviceRange::ofSize(begin, size)}, size, kNoSizeClass, users);
  if (size - 1 < kLargestSlabBlock && size <= options_.largestCached) [[likely]] {
    uint32_t sizeClass = sizeClassOf(llvm::alignToPowerOf2(size, alignment));
    Locked locked(arena.lock);
    Arena::Slabs &open = arena.open[sizeClass];
    if (!open.empty()) [[likely]] {
      Slab &slab = open.front();
      Allocation allocation = slab.take(users);
      if (slab.freeCount == 0)
        open.pop_front();
      return allocation;
    }
  }
  return allocateInNewSlab(arena, size, alignment, users);
}

Expected<Allocation> Allocator::allocateInNewSlab(Arena &arena, size_t size, size_t alignment,
                                                  uint32_t users) {
  if (size == 0 || size > SIZE_MAX / 2)
    return makeError(size == 0 ? ErrorCode::InvalidArgument : ErrorCode::OutOfMemory,
                     "cannot allocate {0} bytes", size);
  size_t chunkSize = size;
  uint32_t sizeClass = kNoSizeClass;
  if (size <= options_.largestCached) {
    if (size <= kLargestSlabBlock) {
      sizeClass = sizeClassOf(llvm::alignToPowerOf2(size, alignment));
      size = sizeOfClass(sizeClass);
      chunkSize = std::max(kSmallestSlab, size * kFewestBlocksPerSlab);
    }
    // Whole pages, so that any cached chunk can serve any later request.
    chunkSize = llvm::alignToPowerOf2(chunkSize, kSmallPageSize);
    alignment = kSmallPageSize;
  }
  size_t leastSize = std::min<size_t>(chunkSize, llvm::alignToPowerOf2(size, kSmallPageSize));
  FERRY_TRY_ASSIGN(Chunk chunk, takeChunk(chunkSize, leastSize, alignment));
  return openSlab(arena, chunk, size, sizeClass, users);
}

Allocation Allocator::openSlab(Arena &arena, const Chunk &chunk, size_t blockSize,
                               uint32_t sizeClass, uint32_t users) {
  Locked locked(arena.lock);
  if (arena.spare.empty())
    arena.spare.push_back(*arena.records.emplace_back(std::make_unique<Slab>()));
  Slab &slab = arena.spare.front();
  arena.spare.pop_front();
  slab.arena = &arena;
  slab.reset(chunk, blockSize, sizeClass);
  if (arena.byEnd) [[unlikely]]
    arena.byEnd->emplace(chunk.usable.end, &slab);
  Allocation allocation = slab.take(users);
  if (slab.freeCount != 0)
    arena.open[sizeClass].push_front(slab);
  return allocation;
}

Expected<Chunk> Allocator::takeChunk(size_t size, size_t leastSize, size_t alignment) {
  Expected<Chunk> chunk = chunks_.take(size, alignment);
  if (chunk)
    return chunk;
  Failure failure = takeFailure(chunk.takeError());
  if (failure.code != ErrorCode::OutOfMemory)
    return makeError(std::move(failure));
  trim();
  if (options_.emptyCaches)
    options_.emptyCaches();
  return chunks_.take(leastSize, alignment);
}

void Allocator::release(Block block, uint32_t users) {
  Slab &slab = *block.slab;
  Arena &arena = *slab.arena;
  uint32_t usersLeft = 0;
  {
    Locked locked(arena.lock);
    usersLeft = slab.slots[block.index] -= users;
    if (usersLeft == 0) {
      slab.slots[block.index] =
          kFreeSlot + std::exchange(slab.firstFree, static_cast<uint32_t>(block.index));
      ++slab.freeCount;
      if (slab.sizeClass != kNoSizeClass) {
        Arena::Slabs &open = arena.open[slab.sizeClass];
        if (slab.freeCount == 1)
          open.push_front(slab);
        if (!slab.isUnused() || &open.front() == &open.back()) [[likely]]
          return;
        open.remove(slab);
      }
    }
  }
  if (usersLeft == 0)
    retire(slab);
  else if (usersLeft == kWatcher)
    watcher_->lastUserLeft(block, slab.rangeOf(block.index));
}

void Allocator::retire(Slab &slab) {
  const Chunk chunk = slab.chunk;
  bool isPassedOn = slab.sizeClass == kNoSizeClass && slab.blockSize > options_.largestCached;
  {
    Arena &arena = *slab.arena;
    Locked locked(arena.lock);
    if (arena.byEnd) [[unlikely]]
      arena.byEnd->erase(chunk.usable.end);
    slab.hasMemory = false;
    arena.spare.push_front(slab);
  }
  if (chunk.raw.empty()) // Not the driver's.
    preferred_.load(std::memory_order_relaxed)->giveBack(chunk.usable);
  else if (isPassedOn)
    chunks_.discard(chunk);
  else
    chunks_.keep(chunk);
}

std::optional<DeviceRange> Allocator::watch(DeviceAddress address) {
  for (std::atomic<Arena *> &slot : arenas_) {
    Arena *arena = slot.load(std::memory_order_acquire);
    if (!arena)
      continue;
    Locked locked(arena->lock);
    Slab *slab = arena->find(address);
    if (!slab)
      continue;
    size_t index = (address - slab->chunk.usable.begin) / slab->blockSize;
    if (index >= slab->slots.size() || slab->slots[index] >= kFreeSlot ||
        slab->slots[index] == kWatcher)
      return std::nullopt;
    slab->slots[index] |= kWatcher;
    return slab->rangeOf(index);
  }
  return std::nullopt;
}

void Allocator::trim() {
  for (std::atomic<Arena *> &slot : arenas_) {
    Arena *arena = slot.load(std::memory_order_acquire);
    if (!arena)
      continue;
    llvm::SmallVector<Slab *> unused;
    {
      Locked locked(arena->lock);
      for (Arena::Slabs &open : arena->open)
        for (Slab &slab : llvm::make_early_inc_range(open))
          if (slab.isUnused()) {
            unused.push_back(&slab);
            open.remove(slab);
          }
    }
    for (Slab *slab : unused)
      retire(*slab);
  }
  chunks_.trim();
}

} // namespace ferry

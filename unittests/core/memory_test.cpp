// What every device shares: the allocator, its chunk cache, and the pinned map.
#include "unittests/core/fixture.h"

#include <random>
#include <thread>

namespace ferry::test {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

TEST(Allocator, GivesThreadsAlignedBlocksOfTheirOwn) {
  mock::MockDevice device;
  device.alignment = 256;
  Allocator &allocator = device.allocator();
  struct Held {
    Allocation allocation;
    size_t size;
  };
  std::array<std::vector<Held>, 4> held;
  auto inThreads = [&](auto work) {
    std::vector<std::jthread> threads;
    threads.reserve(held.size());
    for (size_t thread = 0; thread < held.size(); ++thread)
      threads.emplace_back(work, thread);
  };
  inThreads([&](size_t thread) {
    std::mt19937 random(thread);
    for (int round = 0; round < 300; ++round) {
      size_t size = 1 + random() % (size_t{2} << random() % 19);
      size_t alignment = size_t{16} << random() % 9;
      Allocation allocation = cantFail(allocator.allocate(size, alignment));
      EXPECT_EQ(allocation.address.value() % alignment, 0U);
      device.checkLive(DeviceRange::ofSize(allocation.address, size), "a block");
      if (random() % 2 == 0)
        allocator.release(allocation.block);
      else
        held[thread].push_back({allocation, size});
    }
  });

  std::map<DeviceAddress, size_t> sizes;
  for (const std::vector<Held> &ofThread : held)
    for (const Held &each : ofThread)
      EXPECT_TRUE(sizes.emplace(each.allocation.address, each.size).second);
  DeviceAddress end;
  for (auto [begin, size] : sizes)
    EXPECT_LE(std::exchange(end, begin + size).value(), begin.value());
  inThreads([&](size_t thread) {
    for (const Held &each : held[(thread + 1) % held.size()])
      allocator.release(each.allocation.block);
  });
  EXPECT_EQ(device.blocksInUse(), 0U);
  EXPECT_EQ(allocator.reservedBytes(), 0U);
}

TEST(Allocator, CachesEverySizeAndFreesWithTheLastUser) {
  mock::MockDevice device;
  Allocator &allocator = device.allocator();
  for (size_t size : {size_t{1}, size_t{5000}, 3 * kMiB}) {
    allocator.release(cantFail(allocator.allocate(size)).block);
    size_t allocations = device.allocations;
    Allocation shared = cantFail(allocator.allocate(size, Allocator::kMinAlignment, 3));
    EXPECT_EQ(device.allocations, allocations);
    allocator.release(shared.block, 2);
    EXPECT_EQ(device.blocksInUse(), 1U);
    allocator.release(shared.block);
    EXPECT_EQ(device.blocksInUse(), 0U);
  }
  EXPECT_EQ(codeOf(allocator.allocate(0)), ErrorCode::InvalidArgument);
  EXPECT_EQ(codeOf(allocator.allocate(SIZE_MAX)), ErrorCode::OutOfMemory);
}

TEST(Allocator, EmptiesTheCachesOfEveryKindWhenMemoryRunsShort) {
  mock::MockDevice device(mock::Mode::Lazy, 8 * kMiB);
  for (MemoryKind kind : {MemoryKind::Device, MemoryKind::Host})
    for (size_t size : {size_t{16}, kMiB})
      device.allocator(kind).release(cantFail(device.allocator(kind).allocate(size)).block);
  Allocation all = cantFail(device.allocator().allocate(8 * kMiB));
  EXPECT_EQ(codeOf(device.allocator().allocate(8)), ErrorCode::OutOfMemory);
  device.allocator().release(all.block);
  EXPECT_EQ(device.liveBlocks(), 0U); // It is larger than the cache.
}

TEST(Allocator, FitsASmallBlockIntoLessThanASlab) {
  mock::MockDevice device(mock::Mode::Lazy, kMiB / 2);
  EXPECT_EQ(codeOf(device.allocator().allocate(kMiB / 4)), std::nullopt);
}

TEST(Allocator, PassesBlocksAboveTheThresholdStraightOn) {
  SavedSettings saved;
  mutableSettings().poolThreshold = 1000;
  mock::MockDevice device;
  Allocation block = cantFail(device.allocator().allocate(1001));
  EXPECT_EQ(device.allocator().reservedBytes(), 1001U);
  device.allocator().release(block.block);
  EXPECT_EQ(device.liveBlocks(), 0U);
}

TEST(ChunkCache, DropsTheOldestAndWastesLittle) {
  mock::MockDevice device;
  ChunkCache cache(device, MemoryKind::Device, 250);
  std::vector<Chunk> chunks;
  for (size_t size : {100, 110, 120})
    chunks.push_back(cantFail(cache.take(size, 16)));
  for (const Chunk &chunk : chunks)
    cache.keep(chunk);
  EXPECT_EQ(cache.cachedBytes(), 230U);
  EXPECT_EQ(device.liveBlocks(), 2U);

  EXPECT_EQ(cantFail(cache.take(10, 16)).usable.size(), 10U);
  EXPECT_TRUE(cantFail(cache.take(100, 16)).raw == chunks[1].raw);
  cache.trim();
  EXPECT_EQ(cache.reservedBytes(), 120U);
}

/// Takes a chunk, frees it, and says whether the driver was asked for it.
bool isMiss(mock::MockDevice &device, ChunkCache &cache, size_t size) {
  size_t before = device.allocations;
  cache.keep(cantFail(cache.take(size, 16)));
  return device.allocations != before;
}

TEST(ChunkCache, ReplacesOnlyTheNearestSizeAndLearnsFromMistakes) {
  mock::MockDevice device;
  ChunkCache cache(device, MemoryKind::Device, UINT64_MAX);
  for (size_t size : {kMiB, 9 * kMiB, 10 * kMiB, 11 * kMiB})
    EXPECT_TRUE(isMiss(device, cache, size));
  EXPECT_EQ(cache.cachedBytes(), 12 * kMiB);
  EXPECT_TRUE(isMiss(device, cache, 6 * kMiB));
  EXPECT_EQ(cache.cachedBytes(), 7 * kMiB);

  // Only a pause of a second between two calls could make a round miss again.
  bool isSteady = false;
  for (int round = 0; round < 20 && !isSteady; ++round) {
    isSteady = true;
    for (size_t size : {6 * kMiB, 8 * kMiB, 11 * kMiB})
      isSteady &= !isMiss(device, cache, size);
  }
  EXPECT_TRUE(isSteady);
  cache.trim();
}

class Pinning : public testing::Test {
protected:
  using Pages = PinnedMap::Pages;

  static HostRange bytes(uintptr_t begin, uintptr_t end) {
    return {HostAddress(begin), HostAddress(end)};
  }
  std::optional<ErrorCode> add(uintptr_t begin, uintptr_t end, Pages pages = Pages::Change) {
    Expected<DeviceAddress> alias = map.addUser(bytes(begin, end), pages);
    if (alias && *alias) {
      EXPECT_EQ(alias->value(), mock::MockDevice::aliasOf(HostAddress(begin)).value());
    }
    return codeOf(std::move(alias));
  }
  std::optional<ErrorCode> remove(uintptr_t address, Pages pages = Pages::Change) {
    return codeOf(map.removeUser(HostAddress(address), pages));
  }
  bool isRecorded(uintptr_t address) {
    return map.firstOverlap(bytes(address, address + 1)).has_value();
  }

  static constexpr std::nullopt_t kOk = std::nullopt;
  mock::MockDevice device;
  PinnedMap &map = device.pinnedMap();
};

TEST_F(Pinning, ContainedRangesShareOneLockUntilTheLastUserLeaves) {
  EXPECT_EQ(add(100, 200), kOk);
  EXPECT_EQ(add(100, 200), kOk);
  EXPECT_EQ(add(150, 160), kOk);
  EXPECT_EQ(device.pins, 1U);
  EXPECT_EQ(remove(100), kOk);
  EXPECT_EQ(remove(199), kOk);
  EXPECT_EQ(device.livePins(), 1U);
  EXPECT_EQ(remove(150), kOk);
  EXPECT_EQ(device.livePins(), 0U);
  EXPECT_EQ(remove(100), ErrorCode::InvalidArgument);
}

TEST_F(Pinning, PartialOverlapsAndNonRangesAreRefusedButNeighboursAreNot) {
  EXPECT_EQ(add(100, 200), kOk);
  for (auto [begin, end] : {std::pair{50, 101}, {199, 250}, {50, 250}, {0, 10}, {30, 30}, {30, 20}})
    EXPECT_EQ(add(begin, end), ErrorCode::InvalidArgument) << begin << " to " << end;
  EXPECT_EQ(add(50, 100), kOk);
  EXPECT_EQ(add(200, 250), kOk);
  EXPECT_EQ(remove(100), kOk);
  EXPECT_FALSE(isRecorded(150));
  EXPECT_TRUE(map.firstOverlap(bytes(150, 300))->host == bytes(200, 250));
}

TEST_F(Pinning, ForeignMemoryIsUsedButNeverUnpinned) {
  device.pinForeign(bytes(100, 200));
  EXPECT_EQ(add(150, 250), ErrorCode::InvalidArgument);
  EXPECT_EQ(add(50, 150), ErrorCode::InvalidArgument);
  EXPECT_EQ(add(120, 130), kOk);
  EXPECT_EQ(add(180, 200, Pages::Leave), kOk);
  EXPECT_EQ(remove(120), kOk);
  EXPECT_TRUE(isRecorded(100));
  EXPECT_EQ(remove(180), kOk);
  EXPECT_FALSE(isRecorded(100));
  EXPECT_EQ(device.pins, 0U);
  EXPECT_EQ(device.livePins(), 1U);
}

TEST_F(Pinning, RegisteringWithoutLockingOnlyCounts) {
  EXPECT_FALSE(cantFail(map.addUser(bytes(100, 200), Pages::Leave)));
  EXPECT_FALSE(isRecorded(100));
  EXPECT_EQ(remove(100, Pages::Leave), kOk);

  EXPECT_EQ(add(100, 200), kOk);
  EXPECT_EQ(add(110, 120, Pages::Leave), kOk);
  EXPECT_EQ(remove(100), kOk);
  EXPECT_EQ(device.livePins(), 1U);
  EXPECT_EQ(remove(110, Pages::Leave), kOk);
  EXPECT_EQ(device.livePins(), 0U);
}

TEST_F(Pinning, AFailedCallRecordsNothing) {
  for (uint64_t call = 1; device.failCall(call), add(100, 200) != kOk; ++call)
    EXPECT_FALSE(isRecorded(100));
  EXPECT_EQ(remove(100), kOk);
  EXPECT_EQ(device.livePins(), 0U);
}

} // namespace
} // namespace ferry::test

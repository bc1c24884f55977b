// The parts that move bytes: transfer plans, shadow pointers and strided grids.
#include "platform/cpu/cpu.h"
#include "unittests/core/fixture.h"

#include <random>
#include <set>

namespace ferry::test {
namespace {

class Plan : public testing::Test {
protected:
  static constexpr size_t kBytes = size_t{6} << 20;

  HostRange host(size_t begin, size_t size) {
    return HostRange::ofSize(HostAddress(&memory[begin]), size);
  }
  uint8_t onDevice(size_t offset) const { return block.address.pointer<uint8_t>()[offset]; }
  void upload(size_t begin, size_t size, bool isFresh = false) {
    EXPECT_OK(plan.upload(block.address + begin, host(begin, size), {block.block, {}, isFresh}));
  }
  void download(size_t begin, size_t size) {
    EXPECT_OK(plan.download(host(begin, size), block.address + begin, {block.block}));
  }

  mock::MockDevice device;
  Allocation block = cantFail(device.allocator().allocate(kBytes));
  std::vector<uint8_t> memory = std::vector<uint8_t>(kBytes, 1);
  TransferPlan plan{device, cantFail(device.createQueue())};
};

TEST_F(Plan, UploadsCrossAGapOnlyInFreshStorage) {
  upload(0, 8);
  upload(8, 8);
  upload(32, 8);
  EXPECT_OK(plan.finish());
  EXPECT_EQ(device.uploads, 2U);
  EXPECT_EQ(onDevice(16), mock::kFreshByte);

  upload(100, 8, true);
  upload(200, 8, true);
  EXPECT_OK(plan.finish());
  EXPECT_EQ(device.uploads, 3U);
  EXPECT_EQ(onDevice(207), 1);
}

TEST_F(Plan, SmallPiecesInsideALargeOneLeaveItWhole) {
  constexpr size_t kLarge = 1 << 20;
  upload(64, 8, true);
  upload(0, kLarge, true);
  upload(4096, 8, true);
  plan.write(block.address + 64, 0x0202020202020202, {block.block, {}, true});
  EXPECT_OK(plan.finish());
  EXPECT_EQ(std::count(&at<uint8_t>(block.address.value()),
                       &at<uint8_t>(block.address.value() + kLarge), 1),
            kLarge - 8);
  EXPECT_EQ(onDevice(64), 2);
}

TEST_F(Plan, ADownloadWritesOnlyItsOwnBytesAndOnlyOnSuccess) {
  download(0, 8);
  download(32, 8);
  device.failCall(3); // Staging, the copy, the wait.
  EXPECT_EQ(codeOf(plan.finish()), ErrorCode::DriverFailure);
  EXPECT_EQ(memory[0], 1);

  download(0, 8);
  download(32, 8);
  EXPECT_OK(plan.finish());
  EXPECT_EQ(device.downloads, 2U);
  EXPECT_EQ((std::array{memory[7], memory[8], memory[31], memory[32]}),
            (std::array<uint8_t, 4>{mock::kFreshByte, 1, 1, mock::kFreshByte}));
}

TEST_F(Plan, MoreThanFitsInStagingArrivesWhole) {
  constexpr size_t kPiece = 96 << 10;
  for (size_t offset = 0; offset < kBytes; offset += kSmallPageSize)
    memory[offset] = static_cast<uint8_t>(offset / kSmallPageSize % 251);
  std::vector<uint8_t> expected = memory;
  for (size_t offset = 0; offset < kBytes; offset += kPiece)
    upload(offset, kPiece);
  EXPECT_OK(plan.finish());
  std::ranges::fill(memory, 0);
  for (size_t offset = 0; offset < kBytes; offset += kPiece)
    download(offset, kPiece);
  EXPECT_OK(plan.finish());
  EXPECT_TRUE(memory == expected);
  EXPECT_LE(device.allocator(MemoryKind::Host).reservedBytes(), size_t{8} << 20);
}

TEST(ShadowPointers, AgreeWithAnOrderedMapInAnyOrderOfAttachment) {
  constexpr size_t kCells = 300, kPitch = 24;
  std::mt19937 random(1);
  ShadowPointers shadows;
  std::map<HostAddress, ShadowPointer> expected;
  for (uint64_t value = 1; value < 1000; ++value) {
    HostAddress cell(random() % kCells * kPitch);
    ShadowPointer pointer{HostRange::ofSize(cell, value % 2 != 0 ? 8 : 16), value};
    shadows.set(expected[cell] = pointer);

    auto range = HostRange::ofSize(HostAddress(random() % (kCells * kPitch)), 1 + random() % 200);
    std::vector<uint64_t> wanted, got;
    for (auto &[begin, each] : expected)
      if (each.cell.overlaps(range))
        wanted.push_back(each.value);
    llvm::SmallVector<ShadowPointer> found;
    shadows.collect(range, found);
    for (const ShadowPointer &each : found)
      got.push_back(each.value);
    ASSERT_EQ(got, wanted);
    ASSERT_EQ(shadows.find(cell)->value, value);
    ASSERT_EQ(shadows.find(cell + 4), nullptr);
  }
  shadows.clear();
  EXPECT_EQ(shadows.find(expected.begin()->first), nullptr);
}

/// The destination and source of each byte.
using BytePairs = std::set<std::pair<size_t, size_t>>;

TEST(Grid, VisitsWhatNestedLoopsWould) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    size_t piece = 1 + random() % 3;
    Grid grid(piece);
    BytePairs expected, visited;
    for (size_t byte = 0; byte < piece; ++byte)
      expected.insert({byte, byte});
    for (size_t dimensions = random() % 4; dimensions != 0; --dimensions) {
      size_t count = random() % 4, to = random() % 7, from = random() % 2 != 0 ? to : random() % 7;
      grid.repeat(count, to, from);
      for (auto [destination, source] : std::exchange(expected, {}))
        for (size_t step = 0; step < count; ++step)
          expected.insert({destination + step * to, source + step * from});
    }
    EXPECT_OK(grid.forEachRows([&](size_t to, size_t from, const Rows &rows) {
      EXPECT_GE(std::min(rows.destinationPitch, rows.sourcePitch), rows.bytes);
      for (size_t row = 0; row < rows.count; ++row)
        for (size_t byte = 0; byte < rows.bytes; ++byte)
          visited.insert(
              {to + row * rows.destinationPitch + byte, from + row * rows.sourcePitch + byte});
      return Error::success();
    }));
    ASSERT_EQ(visited, expected);
    ASSERT_EQ(grid.destinationExtent(), expected.empty() ? 0 : expected.rbegin()->first + 1);
  }
}

TEST(Grid, RefusesAnExtentThatOverflows) {
  for (size_t stride : {8, 16}) {
    Grid grid(8);
    grid.repeat(SIZE_MAX / 4, stride, stride);
    EXPECT_EQ(grid.destinationExtent(), std::nullopt);
  }
}

} // namespace
} // namespace ferry::test

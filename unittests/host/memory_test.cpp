#include "platform/cpu/cpu.h"
#include "plugins/host/copy.h"
#include "plugins/host/plugin.h"

#include <gtest/gtest.h>

#include <cstring>

namespace ferry::host {
namespace {

std::vector<std::byte> unevenBytes(size_t size) {
  std::vector<std::byte> bytes(size);
  std::byte *data = bytes.data();
  for (size_t index = 0; index < size; ++index)
    data[index] = static_cast<std::byte>(index % 251 + 1);
  return bytes;
}

TEST(HostMemory, RefusesAbsurdSizes) {
  for (size_t size : {size_t{1} << 60, SIZE_MAX - 7, SIZE_MAX}) {
    Expected<DeviceAddress> block = plugin().devices()[0]->allocateRaw(MemoryKind::Device, size);
    EXPECT_EQ(takeFailure(block.takeError()).code, ErrorCode::OutOfMemory);
  }
}

TEST(HostMemory, HostBlocksCountAsPinned) {
  Device &device = *plugin().devices()[0];
  for (size_t size : {size_t{100}, size_t{4} << 20}) {
    DeviceAddress block = llvm::cantFail(device.allocateRaw(MemoryKind::Host, size));
    HostRange range = HostRange::ofSize(HostAddress(block.value()), size);
    EXPECT_EQ(block.value() % kSmallPageSize, 0U);
    EXPECT_EQ(llvm::cantFail(device.findPinnedRaw(range.end - 1)).value_or(PinnedRange{}).host,
              range);
    EXPECT_FALSE(llvm::cantFail(device.findPinnedRaw(range.end)));
    llvm::cantFail(device.freeRaw(MemoryKind::Host, DeviceRange::ofSize(block, size)));
    EXPECT_FALSE(llvm::cantFail(device.findPinnedRaw(range.begin)));
  }
}

TEST(HostCopy, RowsOfEveryLengthLeaveTheGaps) {
  std::vector<std::byte> from = unevenBytes(500);
  for (size_t length = 1; length <= 70; ++length) {
    Rows rows{length, 5, length + 3, length + 9};
    std::vector<std::byte> to(500);
    std::vector<std::byte> expected(500);
    for (size_t row = 0; row < rows.count; ++row)
      std::memcpy(&expected[row * rows.destinationPitch], &from[row * rows.sourcePitch], length);
    copyMemory(to.data(), from.data(), rows);
    EXPECT_EQ(to, expected) << length;
  }
}

TEST(HostCopy, LargeCopiesAreExactEvenWhenTheyOverlap) {
  constexpr size_t kSize = (size_t{5} << 20) + 77;
  std::vector<std::byte> from = unevenBytes(kSize);
  std::vector<std::byte> to(kSize + 1);
  copyMemory(to.data(), from.data(), kSize);
  EXPECT_EQ(std::memcmp(to.data(), from.data(), kSize), 0);
  EXPECT_EQ(to.back(), std::byte{0});
  copyMemory(to.data() + 1, to.data(), kSize);
  EXPECT_EQ(std::memcmp(to.data() + 1, from.data(), kSize), 0);
}

TEST(HostCopy, FillRepeatsPatternsOfAnyLength) {
  for (size_t length : {1, 3, 251}) {
    std::vector<std::byte> pattern = unevenBytes(length);
    std::vector<std::byte> memory(length * 333 + 1);
    fillMemory({memory.data(), memory.size() - 1}, pattern);
    for (size_t offset = 0; offset + 1 < memory.size(); offset += length)
      ASSERT_EQ(std::memcmp(&memory[offset], pattern.data(), length), 0);
    EXPECT_EQ(memory.back(), std::byte{0});
  }
}

} // namespace
} // namespace ferry::host

#include "platform/cpu/cpu.h"
#include "unittests/conformance/fixture.h"

#include <sys/mman.h>

namespace ferry {
namespace {

using Memory = Conformance;
using Pages = PinnedMap::Pages;

TEST_F(Memory, DevicesDescribeThemselves) {
  const DeviceProperties &properties = device.properties();
  EXPECT_EQ(properties.kind, plugin->kind());
  EXPECT_NE(properties.name, "");
  EXPECT_NE(properties.architecture, "");
  EXPECT_GT(properties.memoryBytes, 0U);
  EXPECT_GE(properties.maxThreadsPerTeam, properties.warpSize);
  for (Device *other : plugin->devices().drop_front())
    EXPECT_NE(other->properties().uid, properties.uid);
}

TEST_F(Memory, RawBlocksAreAlignedAsPromised) {
  for (MemoryKind kind : {MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared})
    for (size_t size : {1, 100, 4097, 1 << 21}) {
      DeviceAddress address = valueOf(device.allocateRaw(kind, size));
      EXPECT_EQ(address.value() % device.allocationAlignment(), 0U);
      EXPECT_OK(device.freeRaw(kind, DeviceRange::ofSize(address, size)));
    }
}

TEST_F(Memory, HostAndSharedMemoryHaveOneAddress) {
  Bytes data = patterned(1000);
  for (MemoryKind kind : {MemoryKind::Host, MemoryKind::Shared}) {
    DeviceAddress both = allocate(data.size(), kind);
    std::memcpy(both.pointer(), data.data(), data.size());
    DeviceAddress copy = allocate(data.size());
    ASSERT_OK(queue->copy(copy, device, both, data.size()));
    EXPECT_TRUE(sameBytes(read(copy, data.size()), data));
  }
}

TEST_F(Memory, RunningOutLeavesTheDeviceUsable) {
  Bytes data = patterned(100);
  DeviceAddress kept = allocateWith(data);
  EXPECT_EQ(codeOf(device.allocator().allocate(size_t{1} << 60).takeError()),
            ErrorCode::OutOfMemory);
  EXPECT_EQ(device.allocator().cachedBytes(), 0U);
  EXPECT_TRUE(sameBytes(read(kept, data.size()), data));
  EXPECT_TRUE(sameBytes(read(allocateWith(data), data.size()), data));
}

TEST_F(Memory, PinnedMemoryIsReachedThroughItsAlias) {
  Bytes data = patterned(10000);
  auto range = HostRange::ofSize(HostAddress(&data[3]), 9000);
  DeviceAddress alias = valueOf(device.pinnedMap().addUser(range, Pages::Change));
  DeviceAddress copy = allocate(range.size());
  ASSERT_OK(queue->copy(copy, device, alias, range.size()));
  EXPECT_TRUE(sameBytes(read(copy, range.size()), llvm::ArrayRef(data).slice(3, 9000)));
  EXPECT_OK(device.pinnedMap().removeUser(range.begin, Pages::Change));
  EXPECT_FALSE(valueOf(device.findPinnedRaw(range.begin)));
}

TEST_F(Memory, ReadOnlyPagesCanBePinned) {
  void *page = mmap(nullptr, kSmallPageSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto range = HostRange::ofSize(HostAddress(page), kSmallPageSize);
  Expected<DeviceAddress> alias = device.pinnedMap().addUser(range, Pages::Change);
  if (!alias && device.properties().kind == DeviceKind::Amdgpu)
    GTEST_SKIP() << "HSA has no way to lock for reading: " << toString(alias.takeError());
  ASSERT_OK(alias.takeError());
  DeviceAddress copy = allocateWith(patterned(kSmallPageSize));
  ASSERT_OK(queue->upload(copy, range.begin, kSmallPageSize, HostMemory::Settled));
  EXPECT_TRUE(sameBytes(read(copy, kSmallPageSize), Bytes(kSmallPageSize)));
  EXPECT_OK(device.pinnedMap().removeUser(range.begin, Pages::Change));
  munmap(page, kSmallPageSize);
}

TEST_F(Memory, MemoryPinnedByOthersIsFound) {
  if (!isGpu())
    GTEST_SKIP() << "a CPU device has no driver that could know of it";
  auto block = DeviceRange::ofSize(valueOf(device.allocateRaw(MemoryKind::Host, 8192)), 8192);
  HostAddress start(block.begin.value());
  PinnedRange found = valueOf(device.findPinnedRaw(start + 5000)).value_or(PinnedRange());
  EXPECT_TRUE(found.host.contains(HostRange::ofSize(start, block.size())));
  EXPECT_EQ(found.device.value(), found.host.begin.value());
  EXPECT_FALSE(valueOf(device.findPinnedRaw(HostAddress(&found))));
  EXPECT_OK(device.freeRaw(MemoryKind::Host, block));
}

TEST_F(Memory, ARangePinnedOnTwoDevicesOutlivesEither) {
  Device *other = otherDevice();
  if (!other)
    GTEST_SKIP() << "the machine has one device";
  Bytes data = patterned(5000);
  auto range = HostRange::ofSize(HostAddress(data.data()), data.size());
  valueOf(other->pinnedMap().addUser(range, Pages::Change));
  DeviceAddress alias = valueOf(device.pinnedMap().addUser(range, Pages::Change));
  ASSERT_OK(other->pinnedMap().removeUser(range.begin, Pages::Change));
  DeviceAddress copy = allocate(data.size());
  ASSERT_OK(queue->copy(copy, device, alias, data.size()));
  EXPECT_TRUE(sameBytes(read(copy, data.size()), data));
  EXPECT_OK(device.pinnedMap().removeUser(range.begin, Pages::Change));
  EXPECT_FALSE(valueOf(device.findPinnedRaw(range.begin)));
}

} // namespace
} // namespace ferry

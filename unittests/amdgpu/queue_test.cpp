// What is particular to HSA, on the fake runtime. The conformance suite covers the rest.
#include "plugins/amdgpu/device.h"
#include "plugins/amdgpu/plugin.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <numeric>
#include <semaphore>
#include <thread>

namespace ferry::amdgpu {
namespace {

using llvm::cantFail;

class Hsa : public testing::Test {
protected:
  void SetUp() override {
    setenv("FAKE_DRIVER_DEVICES", "2", 1);
    fake = dlopen(FAKE_HSA_PATH, RTLD_NOW);
    ASSERT_EQ(plugin().devices().size(), 2U) << plugin().whyNoDevices();
    for (ferry::Device *device : plugin().devices())
      cantFail(device->start());
    queue = cantFail(gpu(0).createQueue());
  }
  void TearDown() override {
    queue.reset();
    for (auto [allocator, block] : blocks)
      allocator->release(block);
  }

  static Device &gpu(size_t index) { return static_cast<Device &>(*plugin().devices()[index]); }
  long count(const char *what) const {
    return reinterpret_cast<long (*)(const char *)>(dlsym(fake, "fakeDriverCount"))(what);
  }
  DeviceAddress allocate(size_t index, MemoryKind kind, size_t size) {
    Allocation allocation = cantFail(gpu(index).allocator(kind).allocate(size));
    blocks.emplace_back(&gpu(index).allocator(kind), allocation.block);
    return allocation.address;
  }
  int *staging(size_t count) {
    return allocate(0, MemoryKind::Host, count * sizeof(int)).pointer<int>();
  }
  static void roundTrip(ferry::Queue &queue, int *to, DeviceAddress through, int *from) {
    cantFail(queue.upload(through, HostAddress(from), sizeof(int), HostMemory::Staging));
    cantFail(queue.download(HostAddress(to), through, sizeof(int), HostMemory::Staging));
  }

  void *fake = nullptr;
  std::unique_ptr<ferry::Queue> queue;
  std::vector<std::pair<Allocator *, Block>> blocks;
};

TEST_F(Hsa, ALongBacklogStaysInOrderAndReusesItsSignals) {
  constexpr int kCount = 1000;
  int *values = staging(kCount + 1);
  DeviceAddress cell = allocate(0, MemoryKind::Device, sizeof(int));
  auto event = cantFail(gpu(0).createEvent(EventTiming::On));
  long before = count("live");
  values[0] = 7;
  for (int index = 0; index < kCount; ++index) {
    values[index + 1] = 0;
    roundTrip(*queue, &values[index + 1], cell, &values[index]);
    cantFail(queue->record(*event));
  }
  cantFail(queue->wait());
  EXPECT_EQ(values[kCount], 7);
  EXPECT_LT(count("live") - before, 300);
}

TEST_F(Hsa, MoreQueuesThanRingsPassWorkAround) {
  constexpr int kQueues = 9;
  int *values = staging(kQueues + 1);
  std::vector<std::unique_ptr<ferry::Queue>> queues;
  auto event = cantFail(gpu(0).createEvent(EventTiming::Off));
  values[0] = 0;
  for (int index = 0; index < kQueues; ++index) {
    ferry::Queue &next = *queues.emplace_back(cantFail(gpu(0).createQueue()));
    cantFail(next.waitFor(*event));
    cantFail(next.callHost([=] { ++values[index]; }));
    roundTrip(next, &values[index + 1], allocate(0, MemoryKind::Device, 4), &values[index]);
    cantFail(next.record(*event));
  }
  cantFail(event->wait());
  EXPECT_EQ(values[kQueues], kQueues);
}

TEST_F(Hsa, CopiesThatWereHeldBackGoInOrderWithNobodyPollingTheirQueue) {
  constexpr int kRounds = 3;
  int *values = staging(kRounds + 1);
  DeviceAddress cells = allocate(0, MemoryKind::Device, 2 * sizeof(int));
  auto event = cantFail(gpu(0).createEvent(EventTiming::Off));
  std::binary_semaphore gate(0);
  values[0] = 0;
  cantFail(queue->callHost([&] { gate.acquire(); }));
  long before = count("copies");
  for (int round = 0; round < kRounds; ++round) {
    cantFail(queue->callHost([=] { ++values[round]; }));
    cantFail(queue->copy(cells, gpu(0), cells + sizeof(int), sizeof(int)));
    roundTrip(*queue, &values[round + 1], cells, &values[round]);
  }
  cantFail(queue->record(*event));
  EXPECT_EQ(count("copies"), before);
  gate.release();
  cantFail(event->wait());
  EXPECT_EQ(values[kRounds], kRounds);
}

TEST_F(Hsa, TheProgramsOwnPacketsAreOrderedWithOurs) {
  int *values = staging(3);
  std::iota(values, values + 3, 1);
  DeviceAddress cell = allocate(0, MemoryKind::Device, sizeof(int));
  roundTrip(*queue, &values[1], cell, &values[0]);
  auto *ring = static_cast<hsa_queue_t *>(queue->nativeHandle());
  ASSERT_NE(ring, nullptr);
  EXPECT_EQ(queue->nativeHandle(), ring);

  auto addPacket = [&](llvm::ArrayRef<hsa_signal_t> after, hsa_signal_t done) {
    HardwareQueue direct(gpu(0), ring);
    cantFail(direct.submit(barrierPacket(after, PacketOrder::AfterEarlier, done)));
  };
  Signal reached = cantFail(gpu(0).signals().take());
  addPacket({}, reached->handle());
  cantFail(reached->wait());
  EXPECT_EQ(values[1], 1);

  for (bool addsCopy : {false, true}) {
    cantFail(queue->wait());
    Signal gate = cantFail(gpu(0).signals().take());
    addPacket(gate->handle(), {});
    if (addsCopy)
      roundTrip(*queue, &values[2], cell, &values[0]);
    for (int poll = 0; poll < 50; ++poll)
      ASSERT_FALSE(cantFail(queue->poll()));
    EXPECT_EQ(values[2], 3);
    driver.hsa_signal_store_screlease(gate->handle(), 0);
    cantFail(queue->wait());
  }
  EXPECT_EQ(values[2], 1);
}

TEST_F(Hsa, MemoryThatOneGpuCannotReachIsCopiedThroughTheHost) {
  Pool unshared{gpu(1).agent().devicePool.handle, {gpu(1).agent().gpu}};
  DeviceAddress hidden = cantFail(allocateFromPool(unshared, unshared.users[0], sizeof(int)));
  DeviceAddress here = allocate(0, MemoryKind::Device, sizeof(int));
  auto other = cantFail(gpu(1).createQueue());
  int *value = staging(1);
  for (DeviceAddress there : {allocate(1, MemoryKind::Device, sizeof(int)), hidden}) {
    int sent = there == hidden ? 5 : 6;
    cantFail(other->upload(there, HostAddress(&sent), sizeof(int), HostMemory::Settled));
    cantFail(other->wait());
    long before = count("copies");
    cantFail(queue->copy(here, gpu(1), there, sizeof(int)));
    EXPECT_EQ(count("copies") - before, there == hidden ? 2 : 1);
    cantFail(queue->download(HostAddress(value), here, sizeof(int), HostMemory::Staging));
    cantFail(queue->wait());
    EXPECT_EQ(*value, sent);
  }
  cantFail(freeToPool(hidden));
}

TEST_F(Hsa, ALockOutlivesTheDeviceThatTookItFirst) {
  std::vector<int> host(100, 9);
  auto whole = HostRange::ofSize(HostAddress(host.data()), 400);
  auto part = HostRange::ofSize(HostAddress(&host[10]), 4);
  DeviceAddress cell = allocate(0, MemoryKind::Device, sizeof(int));
  long before = count("live");
  DeviceAddress alias = cantFail(gpu(1).pinnedMap().addUser(whole, PinnedMap::Pages::Change));
  EXPECT_NE(alias.value(), whole.begin.value());
  EXPECT_EQ(cantFail(gpu(0).pinnedMap().addUser(part, PinnedMap::Pages::Change)), alias + 40);
  cantFail(gpu(1).pinnedMap().removeUser(whole.begin, PinnedMap::Pages::Change));
  EXPECT_EQ(count("live"), before + 1);

  int *value = staging(1);
  cantFail(queue->upload(cell, part.begin, sizeof(int), HostMemory::InOrder));
  cantFail(queue->download(HostAddress(value), cell, sizeof(int), HostMemory::Staging));
  cantFail(queue->wait());
  EXPECT_EQ(*value, 9);
  before = count("live");
  cantFail(gpu(0).pinnedMap().removeUser(part.begin, PinnedMap::Pages::Change));
  EXPECT_EQ(count("live"), before - 1);
}

TEST_F(Hsa, ForeignLocksAreKnownByTheirHostAddressAndTheirGpu) {
  std::vector<int> host(100);
  hsa_agent_t only = gpu(0).agent().gpu;
  void *alias = nullptr;
  cantFail(FERRY_HSA_CALL(hsa_amd_memory_lock, host.data(), 400, &only, 1, &alias));
  std::optional<PinnedRange> found = cantFail(gpu(0).findPinnedRaw(HostAddress(&host[3])));
  ASSERT_TRUE(found);
  EXPECT_EQ(found->host, HostRange::ofSize(HostAddress(host.data()), 400));
  EXPECT_EQ(found->device, DeviceAddress(alias));
  EXPECT_FALSE(cantFail(gpu(1).findPinnedRaw(HostAddress(&host[3]))));
  EXPECT_FALSE(cantFail(gpu(0).findPinnedRaw(HostAddress(alias))));
  EXPECT_FALSE(
      cantFail(gpu(0).findPinnedRaw(HostAddress(allocate(0, MemoryKind::Device, 4).value()))));
  cantFail(FERRY_HSA_CALL(hsa_amd_memory_unlock, host.data()));
}

} // namespace
} // namespace ferry::amdgpu

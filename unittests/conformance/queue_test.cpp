#include "unittests/conformance/fixture.h"

#include <thread>

namespace ferry {
namespace {

using Queues = Conformance;

TEST_F(Queues, WithNoWorkEverythingIsComplete) {
  std::unique_ptr<Event> event = valueOf(device.createEvent(EventTiming::Off));
  EXPECT_TRUE(valueOf(queue->poll()));
  EXPECT_TRUE(valueOf(event->poll()));
  EXPECT_OK(event->wait());
  EXPECT_OK(queue->waitFor(*event));
  EXPECT_OK(queue->wait());
}

TEST_F(Queues, HostCallbacksRunInOrderWithOtherWork) {
  auto *cell = allocate(1, MemoryKind::Host).pointer<std::byte>();
  DeviceAddress onDevice = allocate(1);
  Bytes values = patterned(20);
  Bytes seen;
  for (std::byte value : values) {
    ASSERT_OK(queue->fill(DeviceRange::ofSize(onDevice, 1), value));
    ASSERT_OK(queue->download(HostAddress(cell), onDevice, 1, HostMemory::Staging));
    ASSERT_OK(queue->callHost([&] { seen.push_back(*cell); }));
  }
  while (!valueOf(queue->poll()))
    std::this_thread::yield();
  EXPECT_TRUE(sameBytes(seen, values));
}

TEST_F(Queues, ALongWaitEndsWhenTheWorkDoes) {
  std::atomic<bool> isDone = false;
  ASSERT_OK(queue->callHost([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    isDone = true;
  }));
  ASSERT_OK(queue->wait());
  EXPECT_TRUE(isDone);
}

TEST_F(Queues, AnEventOrdersTwoQueuesEachTimeItIsRecorded) {
  std::unique_ptr<Queue> producer = valueOf(device.createQueue());
  std::unique_ptr<Event> filled = valueOf(device.createEvent(EventTiming::Off));
  DeviceAddress address = allocate(4096);
  for (std::byte value : patterned(3)) {
    ASSERT_OK(producer->fill(DeviceRange::ofSize(address, 4096), value));
    ASSERT_OK(producer->record(*filled));
    ASSERT_OK(queue->waitFor(*filled));
    EXPECT_TRUE(sameBytes(read(address, 4096), Bytes(4096, value)));
    EXPECT_TRUE(valueOf(filled->poll()));
  }
}

TEST_F(Queues, AReachedEventMeansThatDownloadsHaveLanded) {
  Bytes data = patterned(5000);
  DeviceAddress address = allocateWith(data);
  std::unique_ptr<Event> before = valueOf(device.createEvent(EventTiming::On));
  std::unique_ptr<Event> after = valueOf(device.createEvent(EventTiming::On));
  Bytes host(data.size());
  ASSERT_OK(queue->record(*before));
  ASSERT_OK(queue->callHost([] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }));
  ASSERT_OK(queue->download(HostAddress(host.data()), address, host.size(), HostMemory::InOrder));
  ASSERT_OK(queue->record(*after));
  ASSERT_OK(after->wait());
  EXPECT_TRUE(sameBytes(host, data));
  EXPECT_GT(valueOf(after->nanosecondsSince(*before)), 1'000'000U);
}

TEST_F(Queues, OtherThreadsMayWaitWhileWorkIsAdded) {
  Bytes pattern = patterned(3);
  DeviceAddress address = allocate(300);
  std::atomic<bool> isAdding = true;
  std::thread waiter([&] {
    while (isAdding) {
      EXPECT_OK(queue->wait());
      std::this_thread::yield();
    }
  });
  for (size_t at = 0; at < 300; at += 3)
    EXPECT_OK(queue->fill(DeviceRange::ofSize(address + at, 3), pattern));
  isAdding = false;
  waiter.join();
  Bytes result = read(address, 300);
  for (size_t at = 0; at < 300; at += 3)
    EXPECT_TRUE(sameBytes(llvm::ArrayRef(result).slice(at, 3), pattern)) << at;
}

TEST_F(Queues, GpusGiveTheirNativeHandles) {
  if (!isGpu())
    GTEST_SKIP() << "a CPU device has none";
  NativeHandles handles = device.nativeHandles();
  EXPECT_TRUE(handles.device || handles.context);
  EXPECT_NE(queue->nativeHandle(), nullptr);
  Bytes data = patterned(10);
  EXPECT_TRUE(sameBytes(read(allocateWith(data), data.size()), data));
}

} // namespace
} // namespace ferry

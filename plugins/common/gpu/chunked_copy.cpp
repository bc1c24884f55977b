#include "plugins/common/gpu/chunked_copy.h"

#include "platform/cpu/cpu.h"

namespace ferry {

Error Chunks::submit(GpuQueue &queue, size_t index) const {
  HostSide slot{slotOf(index), DeviceAddress(slotOf(index).value())};
  return queue.submit(direction, slot, device + index * chunkSize, sizeOf(index));
}

CopyThreads::Move Chunks::move(size_t index, const CopyRules &rules) const {
  HostAddress pageable = host.begin + index * chunkSize;
  if (direction == CopyDirection::Upload)
    return {slotOf(index), pageable, sizeOf(index), sizeOf(index) > kSmallPageSize, rules.threads};
  return {pageable, slotOf(index), sizeOf(index), host.size() >= rules.leastUncachedDownload,
          rules.threads};
}

ChunkedCopy::ChunkedCopy(GpuQueue &queue, CopyDirection direction, HostRange host,
                         DeviceAddress device)
    : queue_(queue),
      chunks_{direction, host, device, std::bit_floor(host.size() / kSlots), kSlots} {
  const CopyRules &rules = queue.device().copyRules();
  chunks_.chunkSize = std::clamp(chunks_.chunkSize, rules.smallestChunk, rules.largestChunk);
}

Error ChunkedCopy::run() {
  GpuDevice &device = queue_.device();
  while (chunks_.count() > 1 && queue_.chunkEvents_.size() < kSlots) {
    FERRY_TRY_ASSIGN(std::unique_ptr<Event> event, device.createEvent(EventTiming::Off));
    queue_.chunkEvents_.push_back(std::move(event));
  }
  // A construct with many large arrays needs only two rings.
  FERRY_TRY(queue_.waitIfBorrowed(kSlots * device.copyRules().largestChunk));
  FERRY_TRY_ASSIGN(Allocation ring,
                   device.allocator(MemoryKind::Host).allocate(chunks_.ringSize()));
  chunks_.ring = ring.address;
  Error error = chunks_.direction == CopyDirection::Upload ? upload() : download();
  queue_.releaseLater(MemoryKind::Host, ring, chunks_.ringSize());
  return error;
}

void ChunkedCopy::moveOnHost(size_t index) {
  queue_.device().copyThreads().run(chunks_.move(index, queue_.device().copyRules()));
}

Error ChunkedCopy::upload() {
  for (size_t index = 0; index < chunks_.count(); ++index) {
    if (index >= kSlots)
      FERRY_TRY(queue_.waitUntil(eventOf(index)));
    moveOnHost(index);
    FERRY_TRY(chunks_.submit(queue_, index));
    if (index + kSlots < chunks_.count())
      FERRY_TRY(queue_.record(eventOf(index)));
  }
  return Error::success();
}

Error ChunkedCopy::download() {
  const size_t last = chunks_.count() - 1;
  for (size_t index = 0, queued = 0; index <= last; ++index) {
    for (; queued <= last && queued < index + kSlots; ++queued) {
      FERRY_TRY(chunks_.submit(queue_, queued));
      if (queued != last)
        FERRY_TRY(queue_.record(eventOf(queued)));
    }
    FERRY_TRY(index == last ? queue_.wait() : queue_.waitUntil(eventOf(index)));
    moveOnHost(index);
  }
  return Error::success();
}

} // namespace ferry

#include "plugins/amdgpu/hardware_queue.h"

#include "plugins/amdgpu/device.h"
#include "plugins/amdgpu/faults.h"
#include "support/settings.h"

#include <cstring>

namespace ferry::amdgpu {
namespace {

/// The GPU may take a packet as soon as its first word is valid, so that goes in last.
void publish(Packet &slot, const Packet &packet) {
  uint32_t first = 0;
  std::memcpy(&first, &packet, sizeof(first));
  auto *words = reinterpret_cast<uint32_t *>(&slot);
  std::memcpy(words + 1, reinterpret_cast<const uint32_t *>(&packet) + 1,
              sizeof(Packet) - sizeof(first));
  std::atomic_ref(words[0]).store(first, std::memory_order_release);
}

} // namespace

uint16_t packetHeader(hsa_packet_type_t type, PacketOrder order) {
  // The copy engines and the host are outside the GPU's caches, hence the system scope.
  return type << HSA_PACKET_HEADER_TYPE |
         (order == PacketOrder::AfterEarlier ? 1 : 0) << HSA_PACKET_HEADER_BARRIER |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

Packet barrierPacket(llvm::ArrayRef<hsa_signal_t> dependencies, PacketOrder order,
                     hsa_signal_t done) {
  Packet packet{.barrier = {.header = packetHeader(HSA_PACKET_TYPE_BARRIER_AND, order),
                            .completion_signal = done}};
  llvm::copy(dependencies, packet.barrier.dep_signal);
  return packet;
}

Error HardwareQueue::submit(llvm::ArrayRef<Packet> packets) {
  // Held until the doorbell has rung, so that its values rise.
  Locked locked(mutex_);
  uint64_t index = driver.hsa_queue_add_write_index_relaxed(ring_, packets.size());
  endOfOurs_ = index + packets.size();
  StallWatch stall;
  for (Backoff backoff; endOfOurs_ - knownRead_ > ring_->size;) {
    uint64_t before = std::exchange(knownRead_, driver.hsa_queue_load_read_index_scacquire(ring_));
    if (before != knownRead_)
      continue;
    FERRY_TRY(stall.noteUnfinished());
    FERRY_TRY(device_.checkUsable());
    backoff.pause();
  }
  for (const Packet &packet : packets)
    publish(static_cast<Packet *>(ring_->base_address)[index++ & (ring_->size - 1)], packet);
  driver.hsa_signal_store_screlease(ring_->doorbell_signal, hsa_signal_value_t(index - 1));
  return Error::success();
}

bool HardwareQueue::hasForeignPackets() {
  Locked locked(mutex_);
  return driver.hsa_queue_load_write_index_relaxed(ring_) != endOfOurs_;
}

Expected<hsa_queue_t *> HardwareQueues::createRing() {
  constexpr uint32_t kAnySegmentSize = UINT32_MAX;
  hsa_queue_t *ring = nullptr;
  FERRY_TRY(FERRY_HSA_CALL(hsa_queue_create, device_.agent().gpu, device_.agent().queueSize,
                           HSA_QUEUE_TYPE_MULTI, onQueueError, &device_, kAnySegmentSize,
                           kAnySegmentSize, &ring));
  // For timed events. It is set before the first packet, so that every packet is timed.
  FERRY_TRY(FERRY_HSA_CALL(hsa_amd_profiling_set_profiler_enabled, ring, 1));
  return ring;
}

Expected<HardwareQueue *> HardwareQueues::borrow(Use use) {
  Locked locked(mutex_);
  std::deque<HardwareQueue> &rings = use == Use::Shared ? shared_ : exclusive_;
  HardwareQueue *best = nullptr;
  for (HardwareQueue &ring : rings)
    if (best == nullptr || ring.borrowers_ < best->borrowers_)
      best = &ring;

  bool isIdle = best != nullptr && best->borrowers_ == 0;
  if (!isIdle && (use == Use::Exclusive || rings.size() < settings().hsaQueueCount)) {
    Expected<hsa_queue_t *> ring = createRing();
    if (ring)
      best = &rings.emplace_back(device_, *ring);
    else if (use == Use::Exclusive || best == nullptr)
      return ring.takeError();
    else
      llvm::consumeError(ring.takeError());
  }
  ++best->borrowers_;
  return best;
}

} // namespace ferry::amdgpu

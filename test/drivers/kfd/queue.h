// A ring of packets that a GPU works through, as far as its doorbell says.
#pragma once

#include "events.h"
#include "fake_kfd.h"
#include "memory.h"

#include <array>
#include <atomic>
#include <memory>

namespace fake_kfd {

/// What the queues of a process share.
struct Hardware {
  Memory memory;
  Events events;
  std::array<long, kFakeKfdCounters> counts{};
  FakeKfdProgress (*kernel)(const FakeKfdLaunch *) = nullptr;
};

/// Thrown by an access that the GPU's mappings do not allow.
struct Fault {
  uint64_t address;
};

inline constexpr uint64_t kClockKilohertz = 100'000;
uint64_t nanosecondsNow();
inline uint64_t gpuTicksNow() { return nanosecondsNow() / (1'000'000 / kClockKilohertz); }

class Queue {
public:
  /// The value of a doorbell that has not rung.
  static constexpr uint64_t kSilent = UINT64_MAX;

  struct Place {
    Hardware &hardware;
    const Gpu &gpu;
    kfd_ioctl_create_queue_args ring;
    uint64_t &doorbell;
  };

  explicit Queue(const Place &place) : place_(place) {}
  virtual ~Queue() = default;

  /// Carries out one packet, unless there is none or it has to wait. Says whether it did.
  virtual bool step() = 0;
  virtual bool isBlockedEngine() const { return false; }

  const Gpu &gpu() const { return place_.gpu; }

  bool isSuspended = false;

protected:
  Hardware &hardware() const { return place_.hardware; }
  const kfd_ioctl_create_queue_args &ring() const { return place_.ring; }
  uint64_t doorbell() const { return std::atomic_ref(place_.doorbell).load(); }

  std::byte *reach(uint64_t address, uint64_t size) const;
  template <typename Value> Value &at(uint64_t address) const {
    return *reinterpret_cast<Value *>(reach(address, sizeof(Value)));
  }
  void copy(uint64_t to, uint64_t from, uint64_t size, FakeKfdCounter counter) const;

private:
  Place place_;
};

/// A copy engine's queue, of SDMA packets.
std::unique_ptr<Queue> makeCopyQueue(const Queue::Place &place);
/// A queue of AQL packets.
std::unique_ptr<Queue> makeComputeQueue(const Queue::Place &place);

} // namespace fake_kfd

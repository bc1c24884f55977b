// An event is a reference to the signal of the last work before it, so recording one costs no
// driver call. Only a timed one has a packet of its own.
#pragma once

#include "plugins/amdgpu/faults.h"
#include "plugins/amdgpu/signal_pool.h"
#include "plugins/common/queue.h"

namespace ferry::amdgpu {

class Event final : public ferry::Event {
public:
  Event(Device &device, EventTiming timing) : device_(device), timing_(timing) {}

  bool isTimed() const { return timing_ == EventTiming::On; }
  /// Null if there is nothing to wait for.
  Signal signal() const;
  void setSignal(Signal signal);

  Expected<bool> poll() override;
  Error wait() override;
  Expected<uint64_t> nanosecondsSince(ferry::Event &earlier) override;

private:
  Expected<uint64_t> ticks() const;

  Device &device_;
  const EventTiming timing_;
  StallWatch stall_;
  mutable SpinLock lock_;
  Signal signal_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry::amdgpu

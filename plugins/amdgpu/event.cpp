#include "plugins/amdgpu/event.h"

#include "plugins/amdgpu/device.h"

namespace ferry::amdgpu {

Signal Event::signal() const {
  Locked locked(lock_);
  return signal_;
}

void Event::setSignal(Signal signal) {
  stall_.noteFinished();
  Locked locked(lock_);
  signal_.swap(signal);
}

Expected<bool> Event::poll() {
  FERRY_TRY(device_.checkUsable());
  Signal current = signal();
  if (!current)
    return true;
  FERRY_TRY_ASSIGN(bool isReached, current->poll());
  if (!isReached)
    FERRY_TRY(stall_.noteUnfinished());
  return isReached;
}

Error Event::wait() {
  FERRY_TRY(device_.checkUsable());
  Signal current = signal();
  return current ? current->wait() : Error::success();
}

Expected<uint64_t> Event::ticks() const {
  Signal current = signal();
  if (!isTimed() || !current)
    return makeError(ErrorCode::InvalidArgument, "the event was not recorded with timing");
  FERRY_TRY_ASSIGN(bool isReached, current->poll());
  if (!isReached)
    return makeError(ErrorCode::InvalidArgument, "the event has not been reached");
  hsa_amd_profiling_dispatch_time_t time{};
  FERRY_TRY(FERRY_HSA_CALL(hsa_amd_profiling_get_dispatch_time, device_.agent().gpu,
                           current->handle(), &time));
  return time.end;
}

Expected<uint64_t> Event::nanosecondsSince(ferry::Event &earlier) {
  constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
  FERRY_TRY_ASSIGN(uint64_t start, static_cast<Event &>(earlier).ticks());
  FERRY_TRY_ASSIGN(uint64_t end, ticks());
  uint64_t elapsed = end - std::min(start, end);
  uint64_t rate = device_.agent().systemTicksPerSecond;
  return elapsed / rate * kNanosecondsPerSecond + elapsed % rate * kNanosecondsPerSecond / rate;
}

} // namespace ferry::amdgpu

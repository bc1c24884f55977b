#include "events.h"

#include "memory.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace fake_kfd {
namespace {

/// From interface version 1.14 on, the age at which the caller last saw a signal event overlays
/// the fault's data. 0 means that it does not count them.
uint64_t ageSeenBy(const kfd_event_data &wanted) {
  uint64_t age = 0;
  std::memcpy(&age, &wanted, sizeof(age));
  return age;
}

} // namespace

int Events::create(kfd_ioctl_create_event_args &request) {
  // Only a signal event has a slot in the page to which GPUs write, and its id is that slot.
  bool isSignal = request.event_type == KFD_IOC_EVENT_SIGNAL;
  uint32_t id = isSignal ? 1 : KFD_SIGNAL_EVENT_LIMIT;
  for (auto taken = events_.lower_bound(id); taken != events_.end() && taken->first == id; ++taken)
    ++id;
  if (isSignal && id >= KFD_SIGNAL_EVENT_LIMIT)
    return ENOSPC;
  events_[id] = {.type = request.event_type, .resetsItself = request.auto_reset != 0};
  request.event_id = request.event_trigger_data = request.event_slot_index = id;
  request.event_page_offset = isSignal ? 1 : 0; // The runtime brings the page itself.
  return 0;
}

int Events::destroy(kfd_ioctl_destroy_event_args &request) {
  changed_.notify_all();
  return events_.erase(request.event_id) != 0 ? 0 : EINVAL;
}

int Events::set(uint32_t id) {
  auto found = events_.find(id);
  if (found == events_.end())
    return EINVAL;
  Event &event = found->second;
  event.isSet = !event.resetsItself || event.waiters == 0;
  ++event.age;
  changed_.notify_all();
  return 0;
}

int Events::reset(kfd_ioctl_reset_event_args &request) {
  auto found = events_.find(request.event_id);
  if (found == events_.end())
    return EINVAL;
  found->second.isSet = false;
  return 0;
}

int Events::wait(kfd_ioctl_wait_events_args &request, std::unique_lock<std::mutex> &lock) {
  struct Waiter {
    kfd_event_data &data;
    uint64_t sleepsAtAge; ///< 0 if it need not sleep.
  };
  std::span wanted(asPointer<kfd_event_data>(request.events_ptr), request.num_events);
  auto exists = [&](const kfd_event_data &data) { return events_.contains(data.event_id); };
  if (!std::ranges::all_of(wanted, exists))
    return EINVAL;
  std::vector<Waiter> waiters;
  for (kfd_event_data &data : wanted) {
    Event &event = events_[data.event_id];
    uint64_t seen = event.type == KFD_IOC_EVENT_SIGNAL ? ageSeenBy(data) : 0;
    waiters.push_back({data, event.isSet || (seen != 0 && seen != event.age) ? 0 : event.age});
    event.isSet &= !event.resetsItself;
    ++event.waiters;
  }

  auto isWoken = [&](const Waiter &waiter) {
    return events_.at(waiter.data.event_id).age != waiter.sleepsAtAge;
  };
  bool isComplete = changed_.wait_for(lock, std::chrono::milliseconds(request.timeout), [&] {
    return !std::ranges::all_of(wanted, exists) ||
           (request.wait_for_all != 0 ? std::ranges::all_of(waiters, isWoken)
                                      : std::ranges::any_of(waiters, isWoken));
  });

  for (const Waiter &waiter : waiters) {
    if (!exists(waiter.data))
      continue;
    Event &event = events_[waiter.data.event_id];
    --event.waiters;
    if (!isComplete || !isWoken(waiter))
      continue;
    if (event.type == KFD_IOC_EVENT_MEMORY)
      waiter.data.memory_exception_data = fault_;
    else if (event.type == KFD_IOC_EVENT_SIGNAL && ageSeenBy(waiter.data) != 0)
      std::memcpy(&waiter.data, &event.age, sizeof(event.age));
  }
  request.wait_result = isComplete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return std::ranges::all_of(wanted, exists) ? 0 : EIO;
}

void Events::reportFault(uint32_t gpuId, uint64_t address) {
  constexpr uint64_t kPageMask = ~uint64_t{4095};
  fault_ = {.failure = {.NotPresent = 1}, .va = address & kPageMask, .gpu_id = gpuId};
  for (const auto &[id, event] : events_)
    if (event.type == KFD_IOC_EVENT_MEMORY)
      set(id);
}

} // namespace fake_kfd

// The driver's events: how a GPU wakes a sleeping thread, and how it reports a memory fault.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <linux/kfd_ioctl.h>
#include <map>

namespace fake_kfd {

class Events {
public:
  // The ioctls, which return 0 or an errno value.
  int create(kfd_ioctl_create_event_args &request);
  int destroy(kfd_ioctl_destroy_event_args &request);
  int set(uint32_t id);
  int reset(kfd_ioctl_reset_event_args &request);
  int wait(kfd_ioctl_wait_events_args &request, std::unique_lock<std::mutex> &lock);

  void reportFault(uint32_t gpuId, uint64_t address);

private:
  struct Event {
    uint32_t type = 0;
    bool resetsItself = false;
    bool isSet = false;
    uint32_t waiters = 0;
    uint64_t age = 1; ///< Grows each time that it is set.
  };

  std::map<uint32_t, Event> events_;
  kfd_hsa_memory_exception_data fault_{};
  std::condition_variable changed_;
};

} // namespace fake_kfd

// The driver's state for this process, and its ioctls. One lock guards all of it, and one thread
// works for all the GPUs.
#pragma once

#include "queue.h"

#include <mutex>
#include <sys/types.h>

namespace fake_kfd {

class Driver {
public:
  /// Made when the device is first opened, and never destroyed.
  static Driver &instance();

  /// A new descriptor for /dev/kfd or a render node.
  int open() const;
  /// Returns 0 or an errno value.
  int ioctl(unsigned long request, void *argument);

  void setKernel(FakeKfdProgress (*kernel)(const FakeKfdLaunch *));
  long count(FakeKfdCounter counter);

private:
  Driver();

  int createQueue(kfd_ioctl_create_queue_args &request);
  int updateQueue(kfd_ioctl_update_queue_args &request);
  [[noreturn]] void runQueues();
  bool stepQueues();

  const pid_t owner_;
  std::mutex mutex_;
  Hardware hardware_;
  std::map<uint32_t, Memory::Pages> doorbells_; ///< By GPU.
  std::map<uint32_t, std::unique_ptr<Queue>> queues_;
  bool isRunning_ = false;
  bool hasFaulted_ = false;
};

} // namespace fake_kfd

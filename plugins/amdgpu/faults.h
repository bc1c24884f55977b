// How the plugin learns that a GPU has failed. The runtime says so on a thread of its own, or
// through a copy's signal, and the work behind the failure then never completes.
//
// Queues of one GPU may wait for another's, and the runtime reports only the first memory fault of
// a process. So a fault on one device loses all of them. Thread-safe.
#pragma once

#include "plugins/amdgpu/driver.h"

#include "llvm/ADT/ArrayRef.h"

#include <atomic>
#include <chrono>

namespace ferry::amdgpu {

class Device;

/// Call once, before any device starts. The list lives as long as the process.
void watchForFaults(llvm::ArrayRef<Device *> devices);

/// The callback of a hardware queue, whose data is its Device.
void onQueueError(hsa_status_t status, hsa_queue_t *queue, void *device);

/// Both lose all the devices, and return the first loss of this one.
[[gnu::cold]] Error loseAll(Device &culprit, const std::string &cause);
[[gnu::cold]] Error reportFailedCopy(Device &device);

/// Follows a run of polls. Work that takes long may be stuck behind a failed copy on any queue, so
/// every so often it looks at all pending signals.
class StallWatch {
public:
  Error noteUnfinished();
  void noteFinished() { since_.store({}, std::memory_order_relaxed); }

private:
  std::atomic<std::chrono::steady_clock::time_point> since_{};
};

} // namespace ferry::amdgpu

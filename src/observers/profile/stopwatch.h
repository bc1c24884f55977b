// Times kernels on a GPU's own clock. Making events is costly, so they are used again.
#pragma once

#include "plugins/common/device.h"
#include "support/lock.h"

#include "llvm/ADT/SmallVector.h"

#include <deque>

namespace ferry::profile {

/// The two events around one kernel.
struct Stopwatch {
  std::unique_ptr<Event> start, stop;
  bool hasStopped = false;

  void stopIn(Queue &queue) { hasStopped = !llvm::errorToBool(queue.record(*stop)); }
};

/// One device's. Thread-safe; the lock is a leaf. A failure costs only the measurement, since the
/// program hears of it from its own work.
class Stopwatches {
public:
  explicit Stopwatches(Device &device) : device_(device) {}

  /// Null on a CPU device, and if the device has no events to spare.
  Stopwatch *startIn(Queue &queue);
  /// Takes it back once its queue is idle. Returns the nanoseconds, if it has measured any.
  std::optional<uint64_t> finish(Stopwatch &stopwatch);

private:
  Stopwatch *take();

  Device &device_;
  SpinLock lock_;
  std::deque<Stopwatch> all_ FERRY_GUARDED_BY(lock_);
  llvm::SmallVector<Stopwatch *> idle_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry::profile

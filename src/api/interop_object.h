// What an omp_interop_t points to. Thread-safe.
#pragma once

#include "runtime/offload_device.h"

namespace ferry {

/// The ids of "OpenMP Additional Definitions".
enum class ForeignRuntime : int32_t { None = 0, Cuda = 1, CudaDriver = 2, Hsa = 7 };

class InteropObject {
public:
  using Callback = void (*)(InteropObject *, void *);

  InteropObject(OffloadDevice &device, ForeignRuntime runtime, bool mayHaveQueue)
      : device(device), runtime(runtime), mayHaveQueue(mayHaveQueue) {}

  /// The vendor's stream or queue, which is made when it is first asked for. Null if there is none.
  Expected<void *> nativeQueue();

  /// Waits for what the program has put in the queue, then runs the callbacks added so far.
  Error synchronize();
  void addCallback(Callback callback, void *argument);

  OffloadDevice &device;
  const ForeignRuntime runtime;
  const bool mayHaveQueue;

private:
  Mutex mutex_;
  std::unique_ptr<Queue> queue_ FERRY_GUARDED_BY(mutex_);
  std::vector<std::pair<Callback, void *>> callbacks_ FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry

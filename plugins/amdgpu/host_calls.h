// The host callbacks of one queue, run in order by a thread that exists while any is pending.
//
// The runtime's own handler thread is not used: it also reports faults and grows kernels' stacks,
// so a callback that took long there would stall every GPU. Thread-safe.
#pragma once

#include "plugins/amdgpu/signal_pool.h"

#include "llvm/ADT/FunctionExtras.h"

#include <deque>
#include <memory>

namespace ferry::amdgpu {

/// Shared with its thread, which may outlive the queue by a moment.
class HostCalls : public std::enable_shared_from_this<HostCalls> {
public:
  struct Call {
    Signal after; ///< May be null.
    llvm::unique_function<void()> callback;
    Signal done;
  };

  explicit HostCalls(Device &device) : device_(device) {}

  Error add(Call call);
  /// On a lost device, no callback is running or will run once this returns.
  void settle() { Locked locked(running_); }

private:
  void runAll();
  std::optional<Call> takeNext();

  Device &device_;
  Mutex running_;
  Mutex mutex_;
  std::deque<Call> pending_ FERRY_GUARDED_BY(mutex_);
  bool hasThread_ FERRY_GUARDED_BY(mutex_) = false;
};

} // namespace ferry::amdgpu

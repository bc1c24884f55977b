// Completion signals: 1 while their work is pending, 0 once it is done, negative if it failed.
//
// A signal is set to 1 again only when nothing refers to it: neither its own work, nor work that
// waits for it, nor an event. Signals are made on demand and never destroyed. Thread-safe, apart
// from changing one Signal object; the pool's lock is a leaf.
#pragma once

#include "plugins/amdgpu/driver.h"
#include "support/lock.h"

#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace ferry::amdgpu {

class Device;
class SignalPool;

class SignalState {
public:
  SignalState(SignalPool &pool, hsa_signal_t handle) : pool_(pool), handle_(handle) {}

  hsa_signal_t handle() const { return handle_; }
  hsa_signal_value_t value() const { return driver.hsa_signal_load_scacquire(handle_); }
  bool isPending() const { return value() > 0; }

  /// These fail once the device is lost, which they see to if the work failed.
  Expected<bool> poll() const;
  Error wait() const;

  // For IntrusiveRefCntPtr.
  void Retain() { references_.fetch_add(1, std::memory_order_relaxed); }
  void Release();

private:
  friend class SignalPool;

  SignalPool &pool_;
  const hsa_signal_t handle_;
  std::atomic<uint32_t> references_{0};
  SignalState *nextFree_ = nullptr;
  SignalState *nextMade_ = nullptr;
};

using Signal = llvm::IntrusiveRefCntPtr<SignalState>;

class SignalPool {
public:
  explicit SignalPool(Device &device) : device_(device) {}

  /// A signal whose value is 1.
  Expected<Signal> take();

  /// Whether the value of some signal in use satisfies `test`.
  bool any(bool (*test)(hsa_signal_value_t)) const;

private:
  friend class SignalState;

  Device &device_;
  SpinLock lock_;
  SignalState *free_ FERRY_GUARDED_BY(lock_) = nullptr;
  std::atomic<SignalState *> made_{nullptr}; ///< Only grows, under the lock.
};

} // namespace ferry::amdgpu

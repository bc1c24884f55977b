// Locks that the compiler can check (-Wthread-safety), and the one way in which threads wait.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#ifdef __clang__
#define FERRY_ANNOTATE(x) __attribute__((x))
#else
#define FERRY_ANNOTATE(x)
#endif
#define FERRY_GUARDED_BY(lock) FERRY_ANNOTATE(guarded_by(lock))
#define FERRY_REQUIRES(...) FERRY_ANNOTATE(requires_capability(__VA_ARGS__))
#define FERRY_ACQUIRE(...) FERRY_ANNOTATE(acquire_capability(__VA_ARGS__))
#define FERRY_RELEASE(...) FERRY_ANNOTATE(release_capability(__VA_ARGS__))
/// For code that holds a set of locks chosen at run time, which the analysis cannot follow.
#define FERRY_DYNAMIC_LOCKING FERRY_ANNOTATE(no_thread_safety_analysis)

namespace ferry {

#ifdef FERRY_SCHEDULED
/// Supplied by the tests' seeded scheduler: another thread may run here. A thread that is
/// `blocked` cannot go on until one has.
void schedulePoint(bool blocked);
#else
inline void schedulePoint(bool /*blocked*/) {}
#endif

/// Paces a loop that waits for another thread: spins briefly, then yields, then sleeps for a
/// growing time. Nobody has to wake a waiter, so the thread that it waits for pays nothing.
class Backoff {
public:
  void pause();
  /// For a waiter that can be woken: the next pause would sleep.
  bool hasSpunEnough() const { return rounds_ >= kSpins + kYields; }

private:
  static constexpr uint32_t kSpins = 64;  // About 2 us: longer than a lock is normally held.
  static constexpr uint32_t kYields = 64; // Lets a preempted holder run.

  uint32_t rounds_ = 0;
};

/// A one-byte lock for short sections. Locking is one atomic exchange, and unlocking a plain store.
class FERRY_ANNOTATE(capability("mutex")) SpinLock {
public:
  void lock() FERRY_ACQUIRE() {
    schedulePoint(false);
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lockContended();
  }
  bool tryLock() FERRY_ANNOTATE(try_acquire_capability(true)) {
    schedulePoint(false);
    return !held_.exchange(true, std::memory_order_acquire);
  }
  void unlock() FERRY_RELEASE() { held_.store(false, std::memory_order_release); }

private:
  void lockContended();

  std::atomic<bool> held_{false};
};

/// A lock for sections that may be long, such as those that call a driver.
class FERRY_ANNOTATE(capability("mutex")) Mutex {
public:
  void lock() FERRY_ACQUIRE() FERRY_DYNAMIC_LOCKING { mutex_.lock(); }
  void unlock() FERRY_RELEASE() FERRY_DYNAMIC_LOCKING { mutex_.unlock(); }

private:
#ifdef FERRY_SCHEDULED
  SpinLock mutex_; // A sleeping thread would stall the scheduler.
#else
  std::mutex mutex_;
#endif
};

/// Holds a lock for a scope.
template <typename Lock> class FERRY_ANNOTATE(scoped_lockable) Locked {
public:
  explicit Locked(Lock &lock) FERRY_ACQUIRE(lock) : lock_(lock) { lock_.lock(); }
  ~Locked() FERRY_RELEASE() { lock_.unlock(); }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;

private:
  Lock &lock_;
};

} // namespace ferry

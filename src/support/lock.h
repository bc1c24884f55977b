// Locks that the compiler can check (-Wthread-safety), and the one way in which threads wait.
//
// A lock's type says what may be called while it is held, and builds with assertions check that.
#pragma once

#include <array>
#include <atomic>
#include <cassert>
#include <cstdint>
#include <mutex>
#include <utility>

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
  [[gnu::noinline]] void pause();
  /// For a waiter that can be woken: the next pause would sleep.
  bool hasSpunEnough() const { return rounds_ >= kSpins + kYields; }

private:
  static constexpr uint32_t kSpins = 64;  // About 2 us: longer than a lock is normally held.
  static constexpr uint32_t kYields = 64; // Lets a preempted holder run.

  uint32_t rounds_ = 0;
};

/// What else than Ferry's own code may be called under a lock.
enum class MayCall : uint8_t { Nothing, Driver, Anything };

namespace detail {
/// How many locks of each MayCall this thread holds. It stays at zero without assertions, and under
/// the tests' scheduler, whose threads are all one.
inline constinit thread_local std::array<int16_t, 3> heldLocks{};

inline void countLocks([[maybe_unused]] MayCall kind, [[maybe_unused]] int16_t change) {
#if !defined(NDEBUG) && !defined(FERRY_SCHEDULED)
  heldLocks[std::to_underlying(kind)] += change;
#endif
}
[[gnu::noinline]] void lockContended(std::atomic<bool> &held);
} // namespace detail

inline void assertMayCallDriver() {
  assert(detail::heldLocks[std::to_underlying(MayCall::Nothing)] == 0);
}
/// For the dynamic loader, a mapper or a listener: each may run the program's code, or wait for it.
inline void assertMayCallAnything() {
  assertMayCallDriver();
  assert(detail::heldLocks[std::to_underlying(MayCall::Driver)] == 0);
}

/// A one-byte lock. Locking is one atomic exchange, and unlocking a plain store.
template <MayCall Kind> class FERRY_ANNOTATE(capability("mutex")) BasicSpinLock {
public:
  void lock() FERRY_ACQUIRE() {
    schedulePoint(false);
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      detail::lockContended(held_);
    detail::countLocks(Kind, 1);
  }
  bool tryLock() FERRY_ANNOTATE(try_acquire_capability(true)) {
    schedulePoint(false);
    bool isTaken = !held_.exchange(true, std::memory_order_acquire);
    detail::countLocks(Kind, isTaken ? 1 : 0);
    return isTaken;
  }
  void unlock() FERRY_RELEASE() {
    detail::countLocks(Kind, -1);
    held_.store(false, std::memory_order_release);
  }

private:
  std::atomic<bool> held_{false};
};

/// A lock for sections that may be long.
template <MayCall Kind> class FERRY_ANNOTATE(capability("mutex")) BasicMutex {
public:
  void lock() FERRY_ACQUIRE() FERRY_DYNAMIC_LOCKING {
    mutex_.lock();
    detail::countLocks(Kind, 1);
  }
  void unlock() FERRY_RELEASE() FERRY_DYNAMIC_LOCKING {
    detail::countLocks(Kind, -1);
    mutex_.unlock();
  }
  /// In place of unlock(), for a copy of the process that will never lock it again.
  void abandon() FERRY_RELEASE() FERRY_DYNAMIC_LOCKING { detail::countLocks(Kind, -1); }

private:
#ifdef FERRY_SCHEDULED
  BasicSpinLock<Kind> mutex_; // A sleeping thread would stall the scheduler.
#else
  std::mutex mutex_;
#endif
};

using SpinLock = BasicSpinLock<MayCall::Nothing>;
using Mutex = BasicMutex<MayCall::Nothing>;
/// Exists to put calls of a driver in order, or to make one only once.
using DriverMutex = BasicMutex<MayCall::Driver>;
/// Only work that is meant to come after all that its holder does waits for it.
using Gate = BasicSpinLock<MayCall::Anything>;

/// Keeps calls of a tool in order without a risk of deadlock. The tool may come back in on its own
/// thread. It may also wait for another, or for the loader, so after some seconds others go ahead.
class ToolTurns {
public:
  [[nodiscard]] std::unique_lock<std::recursive_timed_mutex> take();

private:
  std::recursive_timed_mutex mutex_;
  std::atomic<bool> isOverdue_{false};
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

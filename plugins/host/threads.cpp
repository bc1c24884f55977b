#include "plugins/host/threads.h"

#include "plugins/host/controls.h"
#include "plugins/host/libomp.h"
#include "support/lock.h"

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

namespace ferry::host {
namespace {

class Deputy {
public:
  /// Null if the system has no thread to give.
  static Deputy *start() {
    auto deputy = std::make_unique<Deputy>();
    sem_init(&deputy->asked_, 0, 0);
    sem_init(&deputy->done_, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, libomp::stackSize());
    pthread_t thread;
    int failure = pthread_create(&thread, &attributes, serve, deputy.get());
    pthread_attr_destroy(&attributes);
    return failure != 0 ? nullptr : deputy.release();
  }

  void run(llvm::function_ref<void()> work) {
    work_ = work;
    sem_post(&asked_);
    await(done_);
  }

  Deputy *nextIdle = nullptr;

private:
  static void await(sem_t &semaphore) {
    while (sem_wait(&semaphore) != 0) // Only a signal makes it fail.
      ;
  }

  /// Never returns: libomp shuts its hidden helpers down when any thread that it knows ends.
  static void *serve(void *self) {
    auto &deputy = *static_cast<Deputy *>(self);
    pthread_setname_np(pthread_self(), "ferry-deputy");
    // Other threads want the cores, so this one's team sleeps as soon as it has no work.
    libomp::setBlockTime(0);
    for (;;) {
      await(deputy.asked_);
      deputy.work_();
      sem_post(&deputy.done_);
    }
  }

  sem_t asked_;
  sem_t done_;
  llvm::function_ref<void()> work_;
};

struct alignas(64) ThreadBooks {
  std::atomic<int32_t> busy{0};
  SpinLock lock;
  /// The last to finish comes first, as its team is the most likely to be awake.
  Deputy *idleDeputies FERRY_GUARDED_BY(lock) = nullptr;
};

/// The child of a fork has none of the threads.
ThreadBooks &threadBooks() {
  static constinit ThreadBooks books;
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { new (&books) ThreadBooks(); });
  return books;
}

Deputy *takeDeputy() {
  ThreadBooks &books = threadBooks();
  {
    Locked locked(books.lock);
    if (Deputy *deputy = books.idleDeputies)
      return std::exchange(books.idleDeputies, deputy->nextIdle);
  }
  return Deputy::start();
}

void giveBack(Deputy &deputy) {
  ThreadBooks &books = threadBooks();
  Locked locked(books.lock);
  deputy.nextIdle = std::exchange(books.idleDeputies, &deputy);
}

/// The processors on which the threads of one team work. libomp's idle threads spin, so Linux takes
/// their processors for busy, and may leave two working threads on one for as long as they run.
class Seats {
public:
  /// Moves this thread if another of the team is on its processor. Its affinity ends as it was.
  void takeOne() {
    cpu_set_t allowed;
    if (tryTake(sched_getcpu()) || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
      return;
    cpu_set_t vacant = allowed;
    for (int processor = 0; processor < CPU_SETSIZE; ++processor)
      if ((taken_[processor / 64].load(std::memory_order_relaxed) >> processor % 64 & 1) != 0)
        CPU_CLR(processor, &vacant);
    if (CPU_COUNT(&vacant) == 0 || sched_setaffinity(0, sizeof vacant, &vacant) != 0)
      return;
    tryTake(sched_getcpu());
    sched_setaffinity(0, sizeof allowed, &allowed);
  }

private:
  bool tryTake(int processor) {
    if (processor < 0 || processor >= CPU_SETSIZE)
      return true;
    uint64_t bit = uint64_t{1} << processor % 64;
    return (taken_[processor / 64].fetch_or(bit, std::memory_order_relaxed) & bit) == 0;
  }

  std::array<std::atomic<uint64_t>, CPU_SETSIZE / 64> taken_{};
};

/// libomp orders a region after its start and before its end. The counter says so again in a way
/// that ThreadSanitizer can see.
struct ForkedRegion {
  ThreadBody body;
  std::atomic<int32_t> steps{0};

  static void enter(int32_t *gtid, int32_t *threadNumber, void *self) {
    auto &region = *static_cast<ForkedRegion *>(self);
    region.steps.load(std::memory_order_acquire);
    region.body(*gtid, *threadNumber);
    region.steps.fetch_add(1, std::memory_order_release);
  }
};

} // namespace

int32_t deviceThreads() { return initialControls().threads; }

int32_t freeThreads() {
  return std::max(1, deviceThreads() - threadBooks().busy.load(std::memory_order_relaxed));
}

BusyThreads::BusyThreads(int32_t count)
    : count_(count), fit_(threadBooks().busy.fetch_add(count, std::memory_order_relaxed) + count <=
                          deviceThreads()) {}

BusyThreads::~BusyThreads() { threadBooks().busy.fetch_sub(count_, std::memory_order_relaxed); }

void forkHere(int32_t size, int32_t binding, ThreadBody body) {
  int32_t gtid = libomp::globalThreadNumber(&libomp::kNowhere);
  libomp::pushThreadCount(&libomp::kNowhere, gtid, size);
  if (binding != 0)
    libomp::pushBinding(&libomp::kNowhere, gtid, binding);
  ForkedRegion region{body};
  region.steps.store(1, std::memory_order_release);
  libomp::forkCall(&libomp::kNowhere, 1, ForkedRegion::enter, &region);
  region.steps.load(std::memory_order_acquire);
}

void leadTeam(llvm::function_ref<void()> work) {
  Deputy *deputy = libomp::activeLevel() == 0 ? nullptr : takeDeputy();
  if (!deputy)
    return work();
  TaskControls controls = TaskControls::ofThisTask();
  deputy->run([&] {
    controls.applyToThisTask();
    work();
  });
  giveBack(*deputy);
}

Duration runOnFreeCores(int64_t count, llvm::function_ref<void(int64_t, int64_t)> job) {
  const auto shares = static_cast<int32_t>(std::min<int64_t>(count, freeThreads()));
  auto runShare = [&](int32_t share) {
    return timeOf([&] { job(count * share / shares, count * (share + 1) / shares); });
  };
  BusyThreads leader(1);
  if (shares == 1)
    return runShare(0);

  // Other launches may have taken the cores by the time that a thread arrives, and libomp may give
  // fewer threads than asked. So each thread goes on to the shares that nobody has claimed.
  llvm::SmallVector<uint8_t, 256> claimed(shares);
  std::atomic<int64_t> total{0};
  Seats seats;
  auto work = [&](int32_t, int32_t thread) {
    BusyThreads self(thread == 0 ? 0 : 1);
    if (thread != 0 && !self.fit())
      return;
    seats.takeOne();
    for (int32_t step = 0; step < shares; ++step) {
      int32_t share = (thread + step) % shares;
      std::atomic_ref flag(claimed[share]);
      if (flag.load(std::memory_order_relaxed) == 0 && flag.exchange(1) == 0)
        total.fetch_add(runShare(share).count(), std::memory_order_relaxed);
    }
  };
  leadTeam([&] { forkHere(shares, 0, work); });
  return Duration(total);
}

} // namespace ferry::host

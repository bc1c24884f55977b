#include "plugins/host/threads.h"

#include "plugins/host/controls.h"
#include "plugins/host/deputy.h"
#include "plugins/host/libomp.h"
#include "support/address.h"

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <pthread.h>
#include <sched.h>

namespace ferry::host {
namespace {

std::atomic<int32_t> &busyThreads() {
  alignas(kCacheLineSize) static constinit std::atomic<int32_t> busy{0};
  [[maybe_unused]] static const int forgetInChild =
      pthread_atfork(nullptr, nullptr, [] { busy = 0; });
  return busy;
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

[[gnu::tls_model(
    "initial-exec")]] constinit thread_local std::chrono::steady_clock::time_point lastFullTeam;

} // namespace

int32_t deviceThreads() { return initialControls().threads; }

int32_t freeThreads() {
  return std::max(1, deviceThreads() - busyThreads().load(std::memory_order_relaxed));
}

BusyThreads::BusyThreads(int32_t count) : count_(count) {
  busyThreads().fetch_add(count_, std::memory_order_relaxed);
}

BusyThreads::~BusyThreads() { busyThreads().fetch_sub(count_, std::memory_order_relaxed); }

void forkHere(int32_t size, int32_t binding, ThreadBody body) {
  int32_t gtid = libomp::globalThreadNumber(&kNowhere);
  libomp::pushThreadCount(&kNowhere, gtid, size);
  if (binding != 0)
    libomp::pushBinding(&kNowhere, gtid, binding);
  ForkedRegion region{body};
  region.steps.store(1, std::memory_order_release);
  libomp::forkCall(&kNowhere, 1, ForkedRegion::enter, &region);
  region.steps.load(std::memory_order_acquire);
}

void noteFullTeam() { lastFullTeam = std::chrono::steady_clock::now(); }

bool isFullTeamAwake() {
  // A tenth of the time that libomp spins by default.
  constexpr std::chrono::milliseconds kRecent(20);
  return std::chrono::steady_clock::now() - lastFullTeam < kRecent && libomp::activeLevel() == 0 &&
         libomp::blockTime() >= kRecent.count();
}

void leadTeam(llvm::function_ref<void()> work) {
  Deputy *deputy = libomp::activeLevel() == 0 ? nullptr : Deputy::take();
  if (!deputy)
    return work();
  TaskControls controls = TaskControls::ofThisTask();
  deputy->run([&] {
    controls.applyToThisTask();
    work();
    initialControls().task.applyToThisTask();
  });
  deputy->giveBack();
}

Duration runOnFreeCores(int64_t count, int32_t partsPerCore,
                        llvm::function_ref<void(int64_t, int64_t)> job) {
  const auto threads = static_cast<int32_t>(std::min<int64_t>(count, freeThreads()));
  BusyThreads leader(1);
  if (threads == 1)
    return timeOf([&] { job(0, count); });

  // Threads give way to launches that begin later, and libomp may give fewer than asked. So each
  // thread goes on to the parts that nobody has claimed.
  const int64_t parts = std::min(count, int64_t{threads} * partsPerCore);
  llvm::SmallVector<uint8_t, 512> claimed(parts);
  std::atomic<int64_t> total{0};
  Seats seats;
  auto work = [&](int32_t, int32_t thread) {
    BusyThreads self(thread == 0 ? 0 : 1);
    auto givesWay = [=] { return thread != 0 && busyThreads() > deviceThreads(); };
    if (!givesWay())
      seats.takeOne();
    for (int64_t step = 0; step < parts && !givesWay(); ++step) {
      int64_t part = (parts * thread / threads + step) % parts;
      std::atomic_ref flag(claimed[part]);
      if (flag.load(std::memory_order_relaxed) != 0 || flag.exchange(1) != 0)
        continue;
      total += timeOf([&] { job(count * part / parts, count * (part + 1) / parts); }).count();
    }
  };
  leadTeam([&] { forkHere(threads, 0, work); });
  return Duration(total);
}

} // namespace ferry::host

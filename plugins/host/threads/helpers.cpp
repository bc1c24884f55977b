#include "plugins/host/threads/helpers.h"

#include "platform/cpu/cpu.h"
#include "platform/libomp.h"
#include "platform/lifetime.h"
#include "plugins/host/history.h"
#include "plugins/host/threads/deputy.h"
#include "plugins/host/threads/leader.h"

#include <array>
#include <atomic>
#include <chrono>
#include <sched.h>

namespace ferry::host {
namespace {

struct alignas(kCacheLineSize) ThreadsInUse {
  std::atomic<int32_t> busy{0};
  /// Deputies that launches hold. One that has given way is not busy, but is not idle either.
  std::atomic<int32_t> deputies{0};
};

ThreadsInUse &threadsInUse() { return renewedInChild<ThreadsInUse>(); }

int32_t busyThreads() { return threadsInUse().busy.load(std::memory_order_relaxed); }

/// The processors on which the threads of one launch work. libomp's idle threads spin, so Linux
/// takes their processors for busy, and may leave two working threads on one for as long as they
/// run.
class Seats {
public:
  /// The calling thread stays where it is.
  Seats() { tryTake(sched_getcpu()); }

  /// Moves this thread if another of the launch is on its processor. Its affinity ends as it was.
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

using Clock = std::chrono::steady_clock;

[[gnu::tls_model("initial-exec")]] constinit thread_local Clock::time_point lastFullTeam;

constinit std::atomic<Clock::time_point> crowdedUntil{};

/// A quiet machine has a stall now and then too. So each is remembered for some times its length,
/// and only several that overlap in that way count.
void noteStall(Duration stall, Clock::time_point now) {
  using namespace std::chrono_literals;
  constexpr Duration kShortest = 700us; // Far more than it takes to wake a team.
  constexpr Duration kTimeSlice = 4ms, kCrowdedFor = 1s;
  constexpr int kTimesRemembered = 8;
  static constinit std::atomic<Clock::time_point> rememberedUntil{};
  if (stall < kShortest)
    return;
  const Clock::time_point until =
      std::max(rememberedUntil.load(), now) + kTimesRemembered * std::min(stall, kTimeSlice);
  rememberedUntil = until;
  if (until > now + 2 * kTimesRemembered * kTimeSlice)
    crowdedUntil = now + kCrowdedFor;
}

} // namespace

BusyThreads::BusyThreads(int32_t count) : count_(count) {
  threadsInUse().busy.fetch_add(count_, std::memory_order_relaxed);
}

BusyThreads::~BusyThreads() { threadsInUse().busy.fetch_sub(count_, std::memory_order_relaxed); }

Helpers::Helpers(HelperKind kind, int64_t wanted, int32_t cores)
    : kind_(kind), cores_(cores),
      threads_(static_cast<int32_t>(std::clamp<int64_t>(cores - busyThreads(), 1, wanted))) {}

void Helpers::run(llvm::function_ref<void(int32_t)> job) const {
  if (threads_ == 1)
    return job(0);
  Seats seats;
  auto help = [&](int32_t thread) {
    if (thread == 0)
      return job(0);
    const BusyThreads self(1);
    if (shouldGiveWay())
      return;
    seats.takeOne();
    job(thread);
  };
  if (kind_ == HelperKind::Deputies)
    return runWithDeputies(0, help);
  // What passes outside the threads' own work is the wait for one that has lost its core.
  std::atomic<Clock::rep> longestShare{0};
  const Clock::time_point start = Clock::now();
  forkHere(threads_, 0, [&](int32_t, int32_t thread) {
    const Clock::rep share = timeOf([&] { help(thread); }).count();
    for (Clock::rep known = longestShare.load(std::memory_order_relaxed);
         known < share && !longestShare.compare_exchange_weak(known, share);)
      ;
  });
  const Clock::time_point end = Clock::now();
  noteStall(end - start - Duration(longestShare), end);
}

/// Waking a thread takes microseconds, so each wakes two more.
void Helpers::runWithDeputies(int32_t thread, llvm::function_ref<void(int32_t)> job) const {
  struct Child {
    void operator()() const { helpers.runWithDeputies(thread, job); }

    const Helpers &helpers;
    int32_t thread;
    llvm::function_ref<void(int32_t)> job;
    Deputy *deputy = nullptr;
  };
  std::atomic<int32_t> &held = threadsInUse().deputies;
  std::array children{Child{*this, 2 * thread + 1, job}, Child{*this, 2 * thread + 2, job}};
  for (Child &child : children) {
    if (child.thread >= threads_)
      break;
    child.deputy = ++held < cores_ ? Deputy::take() : nullptr;
    if (child.deputy)
      child.deputy->begin(child);
    else
      --held;
  }
  job(thread);
  for (Child &child : children) {
    if (!child.deputy)
      continue;
    // A helper's job may end early, while its children still have work to find.
    thread == 0 ? child.deputy->withdraw() : child.deputy->finish();
    child.deputy->giveBack();
    --held;
  }
}

bool Helpers::shouldGiveWay() const { return busyThreads() > cores_; }

Parts::Parts(const Helpers &helpers, int64_t count, int32_t partsPerThread)
    : helpers_(helpers), count_(count),
      isClaimed_(std::min(count, int64_t{helpers.threads()} * partsPerThread)) {}

bool Parts::claimNext(Claim &claim) {
  const auto parts = static_cast<int64_t>(isClaimed_.size());
  while (claim.tried < parts && (claim.thread == 0 || !helpers_.shouldGiveWay())) {
    const int64_t part = (parts * claim.thread / helpers_.threads() + claim.tried++) % parts;
    const std::atomic_ref flag(isClaimed_[part]);
    if (flag.load(std::memory_order_relaxed) == 0 && flag.exchange(1) == 0) {
      claim.begin = count_ * part / parts;
      claim.end = count_ * (part + 1) / parts;
      return true;
    }
  }
  return false;
}

bool areCoresCrowded() {
  Clock::time_point until = crowdedUntil.load(std::memory_order_relaxed);
  if (until == Clock::time_point()) [[likely]]
    return false;
  return Clock::now() < until || !crowdedUntil.compare_exchange_strong(until, {});
}

void noteOwnTeamAwake() { lastFullTeam = Clock::now(); }

bool isOwnTeamAwake() {
  // A tenth of the time that libomp spins by default.
  constexpr std::chrono::milliseconds kRecent(20);
  return Clock::now() - lastFullTeam < kRecent && !areCoresCrowded() &&
         libomp::activeLevel() == 0 && libomp::blockTime() >= kRecent.count();
}

} // namespace ferry::host

#include "plugins/host/context.h"
#include "plugins/host/controls.h"
#include "plugins/host/history.h"
#include "plugins/host/regions.h"

#include <optional>
#include <utility>

namespace ferry::host {
namespace {

/// A long loop has this many teams for each core, so that uneven work evens out.
constexpr int32_t kTeamsPerCore = 8;
/// About how long a thread waits for its turn on a core that it shares.
constexpr Duration kTimeSlice = std::chrono::milliseconds(4);

class League {
public:
  League(const Context &outer, const Clauses &clauses, llvm::function_ref<void()> team)
      : team_(team), history_(outer.history), tripCount_(outer.tripCount),
        isNowait_(outer.mayBeHiddenHelper),
        givenCount_(firstGiven({clauses.teams, outer.launchTeams, libomp::maxTeams()})) {
    start_.isTeam = true;
    start_.parallelReducesLeague = outer.parallelReducesLeague;
    // Teams that the program has counted out get all their threads, however short their work.
    start_.history = givenCount_ > 1 ? nullptr : history_;
    shareThreads(
        firstGiven({clauses.teamThreadLimit, outer.launchThreads, libomp::teamsThreadLimit()}));
  }

  void run() {
    if (start_.teamCount == 1)
      runHere();
    else if (tripCount_ == 0)
      spread();
    else
      runLoop();
  }

private:
  /// A team for each core suits a loop best, whether or not it has a `parallel` in it. A region
  /// that is no loop and asks for threads gets them instead.
  void shareThreads(int32_t limit) {
    const InitialControls &initial = initialControls();
    chooseCount(tripCount_ != 0 ? initial.threads : initial.threads / firstGiven({limit, 1}));
    // Limits that were written for a GPU would put hundreds of threads on each core.
    int32_t atOnce = std::min(start_.teamCount, initial.threads);
    int32_t room = std::max(initial.threads, initial.processors) / atOnce;
    start_.threadLimit = std::min(room, firstGiven({limit, room}));
    start_.threads = std::min(start_.threadLimit, initial.threads / atOnce);
  }

  void chooseCount(int32_t best) {
    if (tripCount_ != 0)
      best = static_cast<int32_t>(std::min<uint64_t>(best, tripCount_));
    start_.teamCount = firstGiven({givenCount_, best, 1});
    start_.leagueLock = start_.teamCount > 1 ? &lock_ : nullptr;
  }

  /// Uses as many threads as the loop has been worth before. A new loop counts as long.
  void runLoop() {
    KernelHistory &history = *history_;
    const int32_t threads = deviceThreads();
    const bool isShort = history.shortTeams.predictsShort(tripCount_);
    Duration work{};
    if (isShort) {
      chooseCount(1);
      work = timeOf([&] { runHere(); });
    } else if (history.moderateTeams.predictsShort(tripCount_)) {
      // The thread that waits for a `nowait` region spins. A team thread on its core would lose
      // more time than it saves.
      std::optional<BusyThreads> waiter;
      if (isNowait_)
        waiter.emplace(1);
      chooseCount(isNowait_ ? threads - 1 : threads);
      work = spread();
    } else {
      chooseCount(threads * kTeamsPerCore);
      work = spread();
    }
    history.shortTeams.record(tripCount_, isShort, work,
                              libomp::activeLevel() == 0 ? kTeamCost : kDeputyTeamCost);
    history.moderateTeams.record(tripCount_, false, work, threads * kTimeSlice / 2);
  }

  void runHere() const { runInTurn(0, start_.teamCount); }

  Duration spread() const {
    Duration work = runOnFreeCores(start_.teamCount, kTeamsPerCore,
                                   [&](int64_t begin, int64_t end) { runInTurn(begin, end); });
    if (start_.teamCount >= deviceThreads())
      noteFullTeam();
    return work;
  }

  /// One opened context serves team after team, for as long as they leave no traces in it.
  void runInTurn(int64_t begin, int64_t end) const {
    while (begin < end) {
      InitialThread initial;
      threadContext = start_;
      threadContext.mayBeHiddenHelper = isNowait_ && &threadContext == launcher_;
      do {
        threadContext.teamNumber = static_cast<int32_t>(begin++);
        team_();
      } while (begin < end && !threadContext.leftTraces);
    }
  }

  const llvm::function_ref<void()> team_;
  KernelHistory *const history_;
  const uint64_t tripCount_;
  const bool isNowait_;
  const int32_t givenCount_;
  const Context *const launcher_ = &threadContext;
  /// What each team starts with, but for its number.
  Context start_{Context::State::Unopened};
  SpinLock lock_;
};

} // namespace

void runTeams(llvm::function_ref<void()> team) {
  League(threadContext, std::exchange(threadContext.pending, {}), team).run();
}

} // namespace ferry::host

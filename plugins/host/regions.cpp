#include "plugins/host/regions.h"

#include "plugins/host/context.h"
#include "plugins/host/controls.h"
#include "plugins/host/history.h"
#include "plugins/host/libomp.h"

#include <algorithm>
#include <utility>

namespace ferry::host {
namespace {

/// Starting and ending a team whose threads are awake, directly and through a deputy.
constexpr Duration kTeamCost = std::chrono::microseconds(2);
constexpr Duration kDeputyTeamCost = std::chrono::microseconds(25);

int32_t firstGiven(std::initializer_list<int32_t> values) {
  return *std::find_if(values.begin(), values.end() - 1, [](int32_t value) { return value > 0; });
}

/// A team for each core suits a loop best, whether or not it has a `parallel` in it. A region that
/// is no loop and asks for threads gets them instead.
int32_t defaultTeamCount(const Context &outer, int32_t threadLimit) {
  if (outer.tripCount != 0)
    return static_cast<int32_t>(std::min<uint64_t>(outer.tripCount, deviceThreads()));
  return std::max(1, deviceThreads() / firstGiven({threadLimit, 1}));
}

/// What each team starts with, but for its number.
Context planLeague(const Context &outer, const Clauses &clauses) {
  const InitialControls &initial = initialControls();
  int32_t limit =
      firstGiven({clauses.teamThreadLimit, outer.launchThreads, libomp::teamsThreadLimit()});
  Context team{Context::State::Unopened, outer.parallelReducesLeague};
  team.history = outer.history;
  team.teamCount = firstGiven(
      {clauses.teams, outer.launchTeams, libomp::maxTeams(), defaultTeamCount(outer, limit)});
  // Limits that were written for a GPU would put hundreds of threads on each core.
  int32_t atOnce = std::min(team.teamCount, initial.threads);
  int32_t room = std::max(initial.threads, initial.processors) / atOnce;
  team.threadLimit = std::min(room, firstGiven({limit, room}));
  team.threads = std::min(team.threadLimit, initial.threads / atOnce);
  return team;
}

/// One opened context serves team after team, for as long as they leave its controls alone.
void runInTurn(const Context &league, int64_t begin, int64_t end, llvm::function_ref<void()> team) {
  while (begin < end) {
    InitialThread initial;
    threadContext = league;
    do {
      threadContext.teamNumber = static_cast<int32_t>(begin++);
      team();
    } while (begin < end && !threadContext.usedControls);
  }
}

/// The context of the threads of a region of `size` under `outer`.
Context contextInParallel(const Context &outer, int32_t size) {
  Context inner = outer;
  inner.state = Context::State::InParallel;
  inner.threadShare = std::max(1, outer.threadShare / size);
  inner.launchThreads = 0;
  inner.history = nullptr;
  if (inner.threads != 0)
    inner.threads = firstGiven({initialControls().nestedThreads, inner.threads});
  if (!outer.parallelReducesLeague)
    inner.leagueLock = nullptr;
  return inner;
}

void runSerially(const Context &outer, ThreadBody body) {
  int32_t gtid = outer.state == Context::State::Opened
                     ? outer.gtid
                     : libomp::globalThreadNumber(&libomp::kNowhere);
  threadContext = contextInParallel(outer, 1);
  libomp::beginSerialRegion(&libomp::kNowhere, gtid);
  body(gtid, 0);
  libomp::endSerialRegion(&libomp::kNowhere, gtid);
}

void runOnTeam(const Context &outer, int32_t size, int32_t binding, ThreadBody body) {
  Context inner = contextInParallel(outer, size);
  auto enter = [&](int32_t gtid, int32_t thread) {
    threadContext = inner;
    body(gtid, thread);
  };
  if (libomp::activeLevel() > outer.baseActiveLevel)
    return forkHere(size, binding, enter); // Nested in the kernel's own region: libomp decides.

  int32_t level = libomp::level() - outer.baseLevel;
  int32_t chosenThreads = outer.threads == 0 ? libomp::maxThreads() : 0;
  BusyThreads busy(outer.teamCount == 1 ? size : size - 1);
  leadTeam([&] {
    inner.baseLevel = libomp::level() - level;
    inner.baseActiveLevel = libomp::activeLevel();
    if (chosenThreads != 0 && chosenThreads != libomp::maxThreads())
      libomp::setMaxThreads(chosenThreads);
    forkHere(size, binding, enter);
  });
}

/// A region that names no size, on a thread that shares the cores with its siblings, takes what is
/// free and worth having.
void runBesideOthers(const Context &outer, int32_t size, int32_t binding, ThreadBody body) {
  WorkHistory &history = outer.history->parallel;
  bool isShort = history.predictsShort(0);
  if (outer.teamCount == 1)
    size = std::min(size, freeThreads());
  Duration work{};
  if (isShort || size == 1) {
    work = timeOf([&] { runSerially(outer, body); });
  } else {
    // The last thread tends to start last, so its time holds the least waiting.
    runOnTeam(outer, size, binding, [&](int32_t gtid, int32_t thread) {
      Duration own = timeOf([&] { body(gtid, thread); });
      if (thread == libomp::threadCount() - 1)
        work = own * size;
    });
  }
  history.record(0, isShort, work, kDeputyTeamCost);
}

} // namespace

void runTeams(llvm::function_ref<void()> team) {
  const Clauses clauses = std::exchange(threadContext.pending, {});
  const uint64_t tripCount = threadContext.tripCount;
  Context league = planLeague(threadContext, clauses);
  SpinLock leagueLock;
  if (league.teamCount > 1)
    league.leagueLock = &leagueLock;
  auto runSome = [&](int64_t begin, int64_t end) { runInTurn(league, begin, end, team); };
  auto runAll = [&] { runSome(0, league.teamCount); };
  if (league.teamCount == 1)
    return runAll();
  if (tripCount == 0) {
    runOnFreeCores(league.teamCount, runSome);
    return;
  }

  WorkHistory &history = league.history->teams;
  bool isShort = history.predictsShort(tripCount);
  Duration work = isShort ? timeOf(runAll) : runOnFreeCores(league.teamCount, runSome);
  history.record(tripCount, isShort, work,
                 libomp::activeLevel() == 0 ? kTeamCost : kDeputyTeamCost);
}

void runParallel(ThreadBody body) {
  const Clauses clauses = std::exchange(openedContext().pending, {});
  const Context outer = threadContext;
  int32_t size = firstGiven({clauses.threads, outer.threads});
  if (size == 0)
    size = libomp::maxThreads();
  size = std::min({size, outer.threadShare, firstGiven({outer.launchThreads, size})});

  bool mayShrink = clauses.threads <= 0 && outer.threads != 0 && outer.baseActiveLevel != 0;
  if (size == 1)
    runSerially(outer, body);
  else if (mayShrink && outer.history)
    runBesideOthers(outer, size, clauses.binding, body);
  else
    runOnTeam(outer, size, clauses.binding, body);
  threadContext = outer;
}

} // namespace ferry::host

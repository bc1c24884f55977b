#include "plugins/host/context.h"
#include "plugins/host/controls.h"
#include "plugins/host/history.h"
#include "plugins/host/regions.h"

#include <utility>

namespace ferry::host {
namespace {

/// The context of the threads of a region of `size` under `outer`.
Context contextInParallel(const Context &outer, int32_t size) {
  Context inner = outer;
  inner.state = size == 1 ? Context::State::InSerialRegion : Context::State::InForkedRegion;
  inner.isTeam = false;
  ++inner.level;
  inner.threadShare = size == 1 ? outer.threadShare : std::max(1, outer.threadShare / size);
  inner.launchThreads = 0;
  inner.history = nullptr;
  if (inner.threads != 0)
    inner.threads = firstGiven({initialControls().nestedThreads, inner.threads});
  if (!outer.parallelReducesLeague)
    inner.leagueLock = nullptr;
  return inner;
}

void runSerially(const Context &outer, ThreadBody body) {
  const int32_t gtid = threadId();
  threadContext = contextInParallel(outer, 1);
  threadContext.gtid = gtid;
  libomp::beginSerialRegion(&kNowhere, gtid);
  body(gtid, 0);
  libomp::endSerialRegion(&kNowhere, gtid);
}

/// A league may have thousands of teams of one thread, and a serial region of libomp's costs more
/// than all the rest of a team. So the team's own region stands in while it is as good as new.
/// Returns whether it still is.
bool runInTeamsRegion(const Context &team, ThreadBody body) {
  threadContext = contextInParallel(team, 1);
  body(team.gtid, 0);
  if (!threadContext.leftTraces)
    return true;
  libomp::barrier(&kNowhere, team.gtid);
  runAsOwner(team, [] { initialControls().task.applyToThisTask(); });
  return false;
}

void runOnTeam(const Context &outer, int32_t size, int32_t binding, ThreadBody body) {
  Context inner = contextInParallel(outer, size);
  inner.lender = nullptr;
  inner.mayBeHiddenHelper = false;
  auto enter = [&](int32_t gtid, int32_t thread) {
    threadContext = inner;
    threadContext.gtid = gtid;
    threadContext.activeLevel += libomp::threadCount() > 1 ? 1 : 0;
    body(gtid, thread);
  };
  auto fork = [&] { forkHere(size, binding, enter); };
  if (outer.activeLevel != 0 || outer.state == Context::State::Outside)
    return fork(); // Whether a nested region gets threads is for libomp to say.

  BusyThreads busy(outer.teamCount == 1 ? size : size - 1);
  if (outer.lender)
    return runAsOwner(outer, fork);
  const int32_t chosenThreads = outer.threads == 0 ? libomp::maxThreads() : 0;
  leadTeam([&] {
    if (chosenThreads != 0 && chosenThreads != libomp::maxThreads())
      libomp::setMaxThreads(chosenThreads);
    fork();
  });
}

/// A region that names no size, on a thread that shares the cores with its siblings, takes what is
/// free and worth having. The thread that waits for a `nowait` region keeps a core.
void runBesideSiblings(const Context &outer, int32_t size, int32_t binding, ThreadBody body) {
  WorkHistory &history = outer.history->parallel;
  const bool isShort = history.predictsShort(0);
  if (outer.teamCount == 1)
    size = std::min(size, freeThreads() - (outer.mayBeHiddenHelper ? 1 : 0));
  Duration work{};
  if (isShort || size <= 1) {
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

void runParallel(ThreadBody body) {
  const Clauses clauses = std::exchange(openedContext().pending, {});
  Context outer = threadContext;
  int32_t size = firstGiven({clauses.threads, outer.threads});
  if (size == 0)
    runAsOwner(outer, [&] { size = libomp::maxThreads(); });
  size = std::min({size, outer.threadShare, firstGiven({outer.launchThreads, size})});

  const bool namesNoSize = clauses.threads <= 0 && outer.threads != 0;
  if (size == 1 && outer.isTeam && !outer.leftTraces)
    outer.leftTraces = !runInTeamsRegion(outer, body);
  else if (size == 1)
    runSerially(outer, body);
  else if (namesNoSize && outer.hasSiblings && outer.history)
    runBesideSiblings(outer, size, clauses.binding, body);
  else
    runOnTeam(outer, size, clauses.binding, body);
  threadContext = outer;
}

} // namespace ferry::host

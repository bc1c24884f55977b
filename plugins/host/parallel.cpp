// The size of a `parallel` region follows from its clauses and the settings, wherever the kernel
// was launched from and whatever else is running.
#include "platform/cpu/cpu.h"
#include "plugins/host/context.h"
#include "plugins/host/regions.h"
#include "plugins/host/threads/helpers.h"
#include "plugins/host/threads/stack.h"

#include <cfenv>
#include <utility>

namespace ferry::host {
namespace {

/// Makes `context` that of the threads of a region of `size` under it.
void descend(Context &context, int32_t size) {
  context.state = size == 1 ? Context::State::InSerialRegion : Context::State::InForkedRegion;
  context.isTeam = context.reducesLeague = context.isInDrivenLoop = false;
  ++context.level;
  context.limitSharers *= size;
  context.launchThreads = 0;
  if (int32_t nested = context.controls().nestedThreads; nested != 0 && context.threads != 0)
    context.threads = nested;
}

void runSerially(ThreadBody body) {
  const int32_t gtid = threadId();
  descend(threadContext, 1);
  threadContext.gtid = gtid;
  libomp::beginSerialRegion(&kNowhere, gtid);
  body(gtid, 0);
  endSerialRegion(&kNowhere, gtid);
}

/// A league may have thousands of teams of one thread, and a serial region of libomp's, or even a
/// copy of the context, costs more than all the rest of a team. So the team's own stand in.
void runInTeamsRegion(Context &team, ThreadBody body) {
  const int32_t threads = team.threads;
  descend(team, 1);
  body(team.gtid, 0);
  team.state = Context::State::Opened;
  team.isTeam = true;
  team.reducesLeague = false;
  team.level = 0;
  team.threads = threads;
  if (team.leftTraces) {
    libomp::barrier(&kNowhere, team.gtid);
    team.controls().task.applyToThisTask();
  }
}

/// What the task that meets a `parallel` passes on to its threads.
struct Inheritance {
  static Inheritance ofThisTask() {
    return {TaskControls::ofThisTask(), libomp::maxThreads(), libomp::defaultAllocator()};
  }

  void applyToThisTask() const {
    task.applyToThisTask();
    if (threads != 0 && threads != libomp::maxThreads())
      libomp::setMaxThreads(threads);
    if (allocator != 0)
      libomp::setDefaultAllocator(allocator);
  }

  TaskControls task;
  int32_t threads = 0;
  uintptr_t allocator = 0;
};

void forkThroughDeputy(const Context &outer, int32_t size, llvm::function_ref<void()> fork) {
  const DeviceControls &device = outer.controls();
  Inheritance inheritance{device.task};
  if (outer.leftTraces)
    inheritance = Inheritance::ofThisTask();
  TeamRoom ownRoom;
  TeamRoom &room = outer.teamCount > 1 ? *outer.leagueRoom : ownRoom;
  room.claim(size * std::min(outer.teamCount, device.threads), device.threads);
  leadThroughDeputy(size, [&] {
    const Inheritance before = Inheritance::ofThisTask();
    inheritance.applyToThisTask();
    fork();
    before.applyToThisTask();
  });
}

void runOnTeam(const Context &outer, int32_t size, int32_t binding, ThreadBody body) {
  lastShape.threads = size;
  Siblings siblings;
  siblings.progress.resize(size);
  Context inner = outer;
  descend(inner, size);
  inner.isDeferred = false;
  inner.siblings = &siblings;
  const DeviceControls &device = outer.controls();
  femode_t modes;
  if (!cpu::kLibompPassesFloatModes)
    fegetmode(&modes);
  auto enter = [&](int32_t gtid, int32_t thread) {
    femode_t own;
    const bool takesModes = !cpu::kLibompPassesFloatModes && thread != 0;
    if (takesModes) {
      fegetmode(&own);
      fesetmode(&modes);
    }
    threadContext = inner;
    threadContext.gtid = gtid;
    threadContext.threadTicket = thread;
    threadContext.activeLevel += libomp::threadCount() > 1 ? 1 : 0;
    // libomp has given its threads the stack that the host's settings ask for.
    const bool needsStack = thread != 0 && device.differsFromHost;
    if (!needsStack || !runOnStackOf(device.threadStack, [&] { body(gtid, thread); }))
      body(gtid, thread);
    if (takesModes)
      fesetmode(&own);
  };
  auto fork = [&] { forkHere(size, binding, enter); };
  if (outer.activeLevel != 0 || outer.state == Context::State::Outside)
    return fork(); // Whether a nested region gets threads is for libomp to say.

  const BusyThreads busy(outer.teamCount == 1 ? size : size - 1);
  mayLeadTeams() ? fork() : forkThroughDeputy(outer, size, fork);
}

int32_t chooseSize(const Context &outer, int32_t asked) {
  int32_t size = firstGiven({asked, outer.threads});
  if (size == 0)
    size = libomp::maxThreads();
  size = std::min(size, firstGiven({outer.launchThreads, size}));
  if (size == 1)
    return 1;
  const DeviceControls &device = outer.controls();
  if (device.lacksThreads) [[unlikely]] {
    *device.lacksThreads = true;
    return 1;
  }
  int32_t limit = outer.threadLimit;
  if (int64_t{size} * outer.limitSharers > device.threads)
    limit = std::min(limit, device.threadLimit());
  return std::clamp(limit / outer.limitSharers, 1, size);
}

void runInNewRegion(int32_t size, int32_t binding, ThreadBody body) {
  const Context outer = threadContext;
  size == 1 ? runSerially(body) : runOnTeam(outer, size, binding, body);
  threadContext = outer;
}

} // namespace

void runParallel(ThreadBody body) {
  Context &context = openedContext();
  const int32_t asked = std::exchange(context.pending.threads, 0);
  const int32_t binding = std::exchange(context.pending.binding, 0);
  const int32_t size = context.threadLimit == 1 ? 1 : chooseSize(context, asked);
  if (size == 1 && context.isTeam && context.level == 0 && !context.leftTraces &&
      !context.controls().isCancellable)
    runInTeamsRegion(context, body);
  else
    runInNewRegion(size, binding, body);
}

void awaitTeam(const Ident *location, int32_t gtid) {
  // A thread that is alone runs its tasks as it makes them, unless one is detached.
  if (!threadContext.isAlone() || threadContext.leftTraces)
    libomp::barrier(location, gtid);
}

} // namespace ferry::host

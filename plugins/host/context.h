// Makes the code of a kernel, or of one team, see itself as an initial thread, whichever thread of
// the program or of libomp runs it.
//
// libomp gives a serial parallel region all that an initial thread has: a team of one, its own ICVs
// and its own tasks. Only the nesting levels and the league differ, and Ferry answers for those.
// Most kernels never call libomp, so the region is opened late. That is safe because generated code
// has to ask for its thread's id before any construct, and that request is bound to Ferry, as are
// the `omp_` routines that depend on the context (imports.cpp).
// Each thread has its own Context; nothing here is shared.
#pragma once

#include "platform/libomp.h"
#include "plugins/host/controls.h"
#include "plugins/host/history.h"
#include "plugins/host/static_loop.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <memory>
#include <optional>

namespace ferry::host {

class TeamRoom;
struct GroupMemory;
struct Siblings;
struct TeamTurn;

/// Clauses that generated code announces before the construct itself. 0 means not given.
struct Clauses {
  int32_t threads = 0;
  int32_t binding = 0;
  int32_t teams = 0;
  int32_t teamThreadLimit = 0;
};

/// Held by value: a worker keeps it after its region's code returns, for the tasks that it runs in
/// the closing barrier.
struct Context {
  enum class State : uint8_t {
    Outside, ///< A thread that no kernel started; libomp's answers stand.
    Unopened,
    Opened,
    InSerialRegion,
    InForkedRegion,
  };

  /// Whether this thread is known to be thread 0 of 1, which libomp might not confirm.
  bool isAlone() const { return state != State::Outside && state != State::InForkedRegion; }
  /// Whether this is a team of a loop that has as many teams as iterations.
  bool hasOneIteration() const { return isTeam && tripCount == static_cast<uint64_t>(teamCount); }
  /// Says that the `distribute` loop has chunks. False if its teams must not run it yet.
  bool acceptsChunks() const {
    if (assumesNoChunks)
      history->hasChunks = true;
    return !assumesNoChunks;
  }
  bool isLeagueVoid() const { return assumesNoChunks && history->hasChunks; }
  DeviceControls &controls() const { return controlsOfDevice(device); }

  State state = State::Outside;
  /// flang combines the teams' results inside the `parallel` of a `distribute parallel do`.
  bool reducesLeague = false;
  /// This is the initial thread of a team in a league.
  bool isTeam = false;
  /// The code may have left something in libomp's region: an ICV, a dynamic loop or a detached
  /// task.
  bool leftTraces = false;
  /// The launch is `nowait`, and this is the thread that made it.
  bool isDeferred = false;
  /// This thread runs a `do` loop of flang's, which libomp knows nothing of.
  bool isInDrivenLoop = false;
  /// The number of teams holds only if the loop has no chunks. If it has, the teams run no
  /// iterations and combine nothing, and the league starts again.
  bool assumesNoChunks = false;
  /// The launch's numbers stand above those of the kernel's clauses.
  bool isTuned = false;
  int16_t device = -1;

  int32_t gtid = 0;
  int32_t level = 0;
  int32_t activeLevel = 0;
  /// Static loops that have begun. A reduction inside `distribute` is the team's own affair.
  int32_t openLoops = 0;

  int32_t teamNumber = 0;
  int32_t teamCount = 1;
  /// thread-limit-var, as far as clauses set it, and among how many threads it is shared.
  int32_t threadLimit = kUnlimited;
  int32_t limitSharers = 1;
  /// nthreads-var; 0 once the code has set it, after which libomp keeps it.
  int32_t threads = 0;
  Clauses pending;

  /// The launch's own bounds (0 if it has none), and its loop's trip count (0 if unknown).
  int32_t launchTeams = 0;
  int32_t launchThreads = 0;
  uint64_t tripCount = 0;
  KernelHistory *history = nullptr;
  const GroupMemory *groupMemory = nullptr;

  /// In a league: its claim on threads, and the team's turn if other teams may run at once.
  TeamRoom *leagueRoom = nullptr;
  TeamTurn *teamTurn = nullptr;
  /// In a forked region: what its threads share, and this one's next turn among them.
  Siblings *siblings = nullptr;
  uint32_t threadTicket = 0;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Context threadContext;

void openContext(Context &context);
void closeContext(const Context &context);
/// libomp's, which would also clear the thread's floating-point exception flags.
void endSerialRegion(const Ident *location, int32_t gtid);

/// This thread's context, made known to libomp.
inline Context &openedContext() {
  Context &context = threadContext;
  if (context.state == Context::State::Unopened)
    openContext(context);
  return context;
}

/// The id that image code on this thread gives libomp.
inline int32_t threadId() {
  const Context &context = openedContext();
  return context.state == Context::State::Outside ? libomp::globalThreadNumber(&kNowhere)
                                                  : context.gtid;
}

/// This thread's place in its league, and in its innermost team.
inline Worker thisTeam() {
  return {uint64_t(threadContext.teamNumber), uint64_t(threadContext.teamCount)};
}
inline Worker thisThread() {
  return threadContext.isAlone()
             ? Worker{}
             : Worker{uint64_t(libomp::threadNumber()), uint64_t(libomp::threadCount())};
}

/// While it lives, image code on this thread is an initial thread. Its tasks end with it.
class InitialThread {
public:
  explicit InitialThread(int32_t device = -1) {
    if (threadContext.state != Context::State::Outside) [[unlikely]]
      outer_ = threadContext;
    // In place: a temporary would be written in pieces and read back whole, which stalls.
    std::construct_at(&threadContext);
    threadContext.state = Context::State::Unopened;
    threadContext.device = static_cast<int16_t>(device);
  }
  ~InitialThread() {
    if (threadContext.state == Context::State::Opened)
      closeContext(threadContext);
    if (outer_) [[unlikely]]
      threadContext = *outer_;
    else
      std::construct_at(&threadContext);
  }
  InitialThread(const InitialThread &) = delete;
  InitialThread &operator=(const InitialThread &) = delete;

private:
  std::optional<Context> outer_;
};

} // namespace ferry::host

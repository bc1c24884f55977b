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

#include "plugins/host/libomp.h"
#include "support/lock.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>

namespace ferry::host {

class Deputy;
struct KernelHistory;

inline constexpr int32_t kUnlimited = INT32_MAX;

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

  State state = State::Outside;
  /// flang leaves a team's reduction to the parallel region inside it.
  bool parallelReducesLeague = false;
  /// This is the initial thread of a team in a league.
  bool isTeam = false;
  /// The code may have left something in libomp's region: an ICV, a dynamic loop or a detached
  /// task.
  bool leftTraces = false;
  /// The launch is `nowait`, and this is the thread that made it.
  bool mayBeHiddenHelper = false;
  /// To libomp, the initial thread is in an active parallel region.
  bool hasSiblings = false;

  /// Whose id this thread uses towards libomp, if not its own. Its team is then always of one.
  Deputy *lender = nullptr;
  int32_t gtid = 0;
  int32_t level = 0;
  int32_t activeLevel = 0;

  int32_t teamNumber = 0;
  int32_t teamCount = 1;
  /// thread-limit-var, and the part of it that this thread may still use.
  int32_t threadLimit = kUnlimited;
  int32_t threadShare = kUnlimited;
  /// nthreads-var; 0 once the code has set it, after which libomp keeps it.
  int32_t threads = 0;
  Clauses pending;

  /// The launch's own bounds (0 if it has none), and its loop's trip count (0 if unknown).
  int32_t launchTeams = 0;
  int32_t launchThreads = 0;
  uint64_t tripCount = 0;
  KernelHistory *history = nullptr;
  /// Set while a reduction's target may be shared with other teams.
  SpinLock *leagueLock = nullptr;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Context threadContext;

void openContext(Context &context);
void closeContext(const Context &context);

/// Runs `work` on the thread whose id the context uses, as libomp's `omp_` routines need.
void runAsOwner(const Context &context, llvm::function_ref<void()> work);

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

/// While it lives, image code on this thread is an initial thread. Its tasks end with it.
class InitialThread {
public:
  InitialThread() : outer_(threadContext) { threadContext = {Context::State::Unopened}; }
  ~InitialThread() {
    if (threadContext.state == Context::State::Opened)
      closeContext(threadContext);
    threadContext = outer_;
  }
  InitialThread(const InitialThread &) = delete;
  InitialThread &operator=(const InitialThread &) = delete;

private:
  const Context outer_;
};

} // namespace ferry::host

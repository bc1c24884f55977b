// The `teams` and `parallel` constructs of a kernel. Each takes its clauses from this thread's
// Context, and returns when its region is complete.
#pragma once

#include "plugins/host/threads/leader.h"
#include "plugins/host/threads/turns.h"
#include "support/ident.h"

#include "llvm/ADT/SmallVector.h"

#include <algorithm>

namespace ferry::host {

/// Runs `team` once for each team, as an initial thread. Teams cannot wait for each other, so
/// there may be any number of them, and a thread may run several in turn.
void runTeams(llvm::function_ref<void()> team);

void runParallel(ThreadBody body);

/// What the threads of a forked region share.
struct Siblings {
  Turns turns;
  /// For `ordered` in flang's loops: how far each thread has come, over all loops of the region.
  struct Progress {
    uint64_t reached = 0;
    uint64_t inEarlierLoops = 0;
  };
  llvm::SmallVector<Progress, 64> progress;
};

/// A barrier.
void awaitTeam(const Ident *location, int32_t gtid);

/// The first value above 0, or else the last.
inline int32_t firstGiven(std::initializer_list<int32_t> values) {
  return *std::find_if(values.begin(), values.end() - 1, [](int32_t value) { return value > 0; });
}

/// Of the regions that this thread has last begun, for the profile.
struct Shape {
  uint32_t teams = 1;
  uint32_t threads = 1;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Shape lastShape;

} // namespace ferry::host

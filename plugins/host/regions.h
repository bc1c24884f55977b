// The `teams` and `parallel` constructs of a kernel. Each takes its clauses from this thread's
// Context, and returns when its region is complete.
#pragma once

#include "plugins/host/threads.h"

#include <algorithm>

namespace ferry::host {

/// Runs `team` once for each team, as an initial thread. Teams cannot wait for each other, so
/// there may be any number of them, and a thread may run several in turn.
void runTeams(llvm::function_ref<void()> team);

void runParallel(ThreadBody body);

/// The first value above 0, or else the last.
inline int32_t firstGiven(std::initializer_list<int32_t> values) {
  return *std::find_if(values.begin(), values.end() - 1, [](int32_t value) { return value > 0; });
}

} // namespace ferry::host

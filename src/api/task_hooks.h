// Programs link libomp first, so Ferry hears of their tasks only by redirecting their imports.
// Thread-safe.
#pragma once

#include "platform/libomp.h"

#include <cstdint>
#include <optional>

namespace ferry {

/// Gives libomp a task that is no job, as if the program had.
int32_t submitHostTask(const Ident *ident, int32_t gtid, TaskHeader *task,
                       std::span<Dependence> after);
/// As __kmpc_omp_wait_deps.
void awaitPredecessors(const Ident *ident, int32_t gtid, int32_t count, Dependence *list,
                       int32_t moreCount, Dependence *more);

/// For the module that holds `address`, before its own code runs.
void watchTasksOf(const void *address);

/// Redirects the modules that have come since the last call, and returns the count of all loads.
/// Nothing if some make tasks that host_tasks does not hear of.
std::optional<uint64_t> watchAllTasks();

} // namespace ferry

#include "api/serial_teams.h"

#include "activity/stream.h"
#include "observers/observers.h"
#include "platform/module.h"

#include <atomic>

namespace ferry::serial_teams {
namespace {

/// A bit for each level at which this thread has a team with such tasks, and one for ever having.
[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t levelsWithTasks = 0;
constexpr uint32_t kEver = 1U << 31;

uint32_t bitOfThisLevel() { return 1U << std::min(libomp::level(), 30); }

} // namespace

bool allowsDetachableTask() {
  return !hasOmptTool() || libomp::level() == 0 || libomp::threadCount() > 1;
}

void noteDetachableTask() {
  static constinit std::atomic<bool> isWatching{false};
  levelsWithTasks |= kEver | bitOfThisLevel();
  if (!isWatching.load(std::memory_order_relaxed) && !isWatching.exchange(true))
    redirectOwnCalls(*linkMapOf(reinterpret_cast<void *>(libomp::endSerialRegion)),
                     "__kmpc_end_serialized_parallel", reinterpret_cast<void *>(endRegion));
}

void addEmptyTask(int32_t gtid, std::span<Dependence> after) {
  libomp::submitEmptyTask(gtid, TaskHeader::kDetachable, after);
}

void beforeBarrier(int32_t gtid) {
  if (levelsWithTasks != 0 && libomp::threadCount() == 1)
    addEmptyTask(gtid, {});
}

void endRegion(const Ident *ident, int32_t gtid) {
  if (levelsWithTasks != 0 && (levelsWithTasks & bitOfThisLevel()) != 0) {
    const activity::ObservedWait observed({WaitEvent::Kind::All, __builtin_return_address(0)});
    levelsWithTasks &= ~bitOfThisLevel();
    beforeBarrier(gtid);
    libomp::barrier(ident, gtid);
  }
  libomp::endSerialRegion(ident, gtid);
}

} // namespace ferry::serial_teams

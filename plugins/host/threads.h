// Gets teams of threads from libomp for the CPU devices, which all share the same cores.
// Thread-safe, and usable in the child of a fork.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ferry::host {

using Duration = std::chrono::nanoseconds;
using ThreadBody = llvm::function_ref<void(int32_t gtid, int32_t threadNumber)>;

template <typename Work> Duration timeOf(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

/// How many threads keep the CPU devices full.
int32_t deviceThreads();
/// How many of them are not taken, but at least one.
int32_t freeThreads();

/// Counts threads as taken while it lives.
class BusyThreads {
public:
  explicit BusyThreads(int32_t count);
  ~BusyThreads();
  BusyThreads(const BusyThreads &) = delete;
  BusyThreads &operator=(const BusyThreads &) = delete;

private:
  const int32_t count_;
};

/// Runs a parallel region of at most `size` threads under this one. `binding` is a `proc_bind`
/// value, or 0.
void forkHere(int32_t size, int32_t binding, ThreadBody body);

/// Says that a kernel of this thread has just had a team on every core.
void noteFullTeam();
/// Whether that was so recent that the team's threads are still spinning, and start at once.
bool isFullTeamAwake();

/// Runs `work` on a thread that is in no active parallel region: this one, or else a deputy with
/// this task's controls. If no deputy can be started, it is this one all the same.
void leadTeam(llvm::function_ref<void()> work);

/// Divides the indices below `count` among the free cores, in the same way each time, and calls
/// `job` with each part. With several parts for each core, a thread that is early takes over from
/// those that are late. Returns the time that the jobs took in all.
Duration runOnFreeCores(int64_t count, int32_t partsPerCore,
                        llvm::function_ref<void(int64_t begin, int64_t end)> job);

} // namespace ferry::host

// Spreads work over the cores that other launches leave free. How many threads take part depends on
// the load, so nothing that a program can see may depend on it.
// Thread-safe, and usable in the child of a fork.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>

namespace ferry::host {

/// Counts threads as taken while it lives. All CPU devices share the same cores.
class BusyThreads {
public:
  explicit BusyThreads(int32_t count);
  ~BusyThreads();
  BusyThreads(const BusyThreads &) = delete;
  BusyThreads &operator=(const BusyThreads &) = delete;

private:
  const int32_t count_;
};

enum class HelperKind : uint8_t {
  /// The calling thread's own team in libomp, which starts soonest. See mayLeadTeams().
  OwnTeam,
  Deputies,
};

/// The calling thread, as number 0, and those that help it. A helper may come late, or not at all.
class Helpers {
public:
  /// At most `wanted` threads in all, of those that are free on a device of `cores`.
  Helpers(HelperKind kind, int64_t wanted, int32_t cores);

  int32_t threads() const { return threads_; }

  /// Calls `job` on each thread that comes. Thread 0 must not return while work is left unclaimed.
  void run(llvm::function_ref<void(int32_t thread)> job) const;

  /// Whether a helper should leave what remains to the others, since later launches need its core.
  bool shouldGiveWay() const;

private:
  void runWithDeputies(int32_t thread, llvm::function_ref<void(int32_t)> job) const;

  const HelperKind kind_;
  const int32_t cores_;
  const int32_t threads_;
  const BusyThreads caller_{1};
};

/// Divides the indices below a count among helpers. A thread starts on the same parts each time, so
/// that it finds their data in its cache. It then takes over from those that are late.
class Parts {
public:
  Parts(const Helpers &helpers, int64_t count, int32_t partsPerThread);

  /// What one thread has claimed.
  struct Claim {
    int32_t thread;
    int64_t tried = 0;
    int64_t begin = 0;
    int64_t end = 0;
  };
  /// False if there is no more for the thread to do.
  bool claimNext(Claim &claim);

private:
  const Helpers &helpers_;
  const int64_t count_;
  llvm::SmallVector<uint8_t, 512> isClaimed_;
};

/// Whether a team has lately waited for a thread that had lost its core, as to another process. A
/// team of libomp's waits for all its threads. Deputies that are late are left out instead.
bool areCoresCrowded();

/// Whether this thread's own team has been on every core so recently that it is still spinning.
bool isOwnTeamAwake();
void noteOwnTeamAwake();

} // namespace ferry::host

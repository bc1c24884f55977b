// Remembers whether a construct is too short to repay some cost, such as that of starting a team.
// Thread-safe; while a construct behaves as it did before, nothing is written.
#pragma once

#include "plugins/host/threads.h"

namespace ferry::host {

/// Starting and ending a team, directly and through a deputy.
inline constexpr Duration kTeamCost = std::chrono::microseconds(2);
inline constexpr Duration kDeputyTeamCost = std::chrono::microseconds(25);

class WorkHistory {
public:
  bool predictsShort(uint64_t tripCount) const {
    return tripCount < shortTrips_.load(std::memory_order_relaxed) &&
           credit_.load(std::memory_order_relaxed) >= 0;
  }

  /// `work` is the time of all threads together, and `teamCost` what starting a team would cost.
  void record(uint64_t tripCount, bool ranAlone, Duration work, Duration teamCost) {
    int64_t credit = credit_.load(std::memory_order_relaxed);
    uint64_t shortTrips = shortTrips_.load(std::memory_order_relaxed);
    if (work <= 2 * teamCost) {
      if (tripCount >= shortTrips)
        shortTrips_.store(tripCount + 1, std::memory_order_relaxed);
      if (credit < kMostCredit.count())
        credit_.store(credit + teamCost.count(), std::memory_order_relaxed);
      return;
    }
    if (tripCount < shortTrips)
      shortTrips_.store(0, std::memory_order_relaxed);
    if (ranAlone)
      credit_.store(credit - work.count(), std::memory_order_relaxed);
  }

private:
  /// Enough to forgive a short construct whose thread lost its core once.
  static constexpr Duration kMostCredit = std::chrono::milliseconds(10);

  /// Trip counts below this have been short.
  std::atomic<uint64_t> shortTrips_{0};
  /// Nanoseconds saved by running alone, less those lost by wrong guesses. No guess is made while
  /// it is negative, so a construct whose length varies loses no more than it has gained.
  std::atomic<int64_t> credit_{kMostCredit.count()};
};

struct KernelHistory {
  WorkHistory shortTeams;
  WorkHistory moderateTeams;
  WorkHistory parallel;
};

} // namespace ferry::host

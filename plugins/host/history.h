// Remembers whether a construct is too short to repay some cost, such as that of starting a team.
// That may choose who does the work, but nothing that a kernel can see.
// Thread-safe; while a construct behaves as it did before, nothing is written.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ferry::host {

using Duration = std::chrono::nanoseconds;

template <typename Work> Duration timeOf(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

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
  /// Until a loop is known not to, it is run as if it did.
  std::atomic<bool> mayReduce{true};
  /// Its loop has a chunk size in `dist_schedule`. Only its code says so, not its launch.
  std::atomic<bool> hasChunks{false};
};

} // namespace ferry::host

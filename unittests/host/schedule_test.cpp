#include "plugins/host/history.h"
#include "plugins/host/static_loop.h"

#include <gtest/gtest.h>

namespace ferry::host {
namespace {

using namespace std::chrono_literals;

void forEachChunk(uint64_t trips, uint64_t chunk, Worker worker, auto run) {
  for (Iterations next; next = chunkAfter(next.end, trips, chunk, worker), !next.empty();)
    run(next.begin, next.end - next.begin);
}

void expectEachIterationOnce(uint64_t trips, uint64_t chunk, uint64_t workers) {
  std::vector<int> runs(trips);
  for (uint64_t number = 0; number < workers; ++number) {
    bool ranLast = false;
    forEachChunk(trips, chunk, {number, workers}, [&](uint64_t first, uint64_t size) {
      for (uint64_t index = first; index < first + size; ++index) {
        ++runs.at(index);
        EXPECT_TRUE(chunk == 0 || index / chunk % workers == number);
      }
      ranLast = first + size == trips;
    });
    EXPECT_EQ(shareOfLoop(trips, chunk, {number, workers}).hasLastIteration, ranLast);
  }
  EXPECT_EQ(runs, std::vector<int>(trips, 1));
}

TEST(StaticLoop, DealsEachIterationOnce) {
  for (uint64_t trips = 0; trips < 20; ++trips)
    for (uint64_t chunk : {0, 1, 2, 3, 7, 50})
      for (uint64_t workers = 1; workers < 7; ++workers)
        expectEachIterationOnce(trips, chunk, workers);
}

TEST(StaticLoop, KnowsWhichSchedulesOverflow) {
  constexpr uint64_t kMost = 40;
  for (uint64_t trips = 1; trips <= kMost; ++trips)
    for (uint64_t chunk : {1, 2, 3, 7, 19, 50})
      for (uint64_t workers = 1; workers < 7; ++workers) {
        bool overflows = false;
        for (uint64_t number = 0; number < workers; ++number)
          forEachChunk(trips, chunk, {number, workers}, [&](uint64_t first, uint64_t) {
            overflows |= first + shareOfLoop(trips, chunk, {number, workers}).stride > kMost;
          });
        EXPECT_EQ(stepsPast(kMost, trips, chunk, workers), overflows)
            << trips << " in chunks of " << chunk << " for " << workers;
      }
}

TEST(WorkHistory, PredictsOnlyLoopsNoLongerThanAShortOne) {
  WorkHistory history;
  EXPECT_FALSE(history.predictsShort(1));
  history.record(100, false, 1us, 2us);
  history.record(1000000, false, 1s, 2us);
  EXPECT_TRUE(history.predictsShort(100));
  EXPECT_FALSE(history.predictsShort(101));
}

TEST(WorkHistory, StopsGuessingUntilAWrongGuessIsPaidFor) {
  WorkHistory history;
  history.record(100, false, 1us, 2us);
  history.record(100, true, 12ms, 2us);
  int launches = 0;
  for (; !history.predictsShort(100); ++launches)
    history.record(100, false, 1us, 2us);
  EXPECT_EQ(launches, 1000);
}

} // namespace
} // namespace ferry::host

// Teams on a CPU device: their number, their limits, loops, reductions, and that they run at once.
// REQUIRES: host
// REASON: a GPU chooses its geometry by other rules.
// RUN: %compile -Wno-pass-failed && env OMP_NUM_THREADS=4 %run %t 32
// RUN: env OMP_NUM_THREADS=4 OMP_NUM_TEAMS=5 OMP_TEAMS_THREAD_LIMIT=1 %run %t 5
// RUN: %compile-19 -Wno-pass-failed && env OMP_NUM_THREADS=4 %run %t 32
#include "check.h"

#include <limits.h>
#include <unistd.h>

#define PRAGMA(text) _Pragma(#text)

// Each iteration runs once, the last one is known, and the reduction is complete.
#define CHECK_LOOP(Index, n, ...)                                                                  \
  do {                                                                                             \
    int runs[101] = {0};                                                                           \
    long sum = 0, last = -1;                                                                       \
    PRAGMA(omp target teams distribute __VA_ARGS__ reduction(+ : sum) lastprivate(last) map(last)) \
    for (Index i = 0; i < n; i++) {                                                                \
      runs[i]++;                                                                                   \
      sum += i;                                                                                    \
      last = i;                                                                                    \
    }                                                                                              \
    for (int i = 0; i < 101; i++)                                                                  \
      CHECK_EQ(runs[i], i < n);                                                                    \
    CHECK_EQ(sum, n * (n - 1L) / 2);                                                               \
    CHECK_EQ(last, n - 1);                                                                         \
  } while (0)

static void checkLoops(int n, int teams) {
  CHECK_LOOP(int, n, );
  CHECK_LOOP(unsigned, n, num_teams(teams) dist_schedule(static, 3));
  CHECK_LOOP(long, n, parallel for num_teams(teams));
  CHECK_LOOP(int, n, parallel for num_teams(teams) schedule(static, 1));
  CHECK_LOOP(int, n, parallel for num_teams(teams) dist_schedule(static, 7) schedule(dynamic, 2));
  CHECK_LOOP(unsigned long, n, parallel for simd num_teams(teams) schedule(simd : static, 4));
}

static void checkLoopThatFillsItsIndex(void) {
  volatile int n = INT_MAX - 1;
  long count = 0;
#pragma omp target teams distribute parallel for reduction(+ : count) num_teams(3)
  for (int i = 0; i < n; i++)
    count++;
  CHECK_EQ(count, n);
}

static void checkTeamsAreInitialThreads(int teams, int limit) {
  int seen[300] = {0};
#pragma omp target teams num_teams(teams) thread_limit(limit)
  {
    int team = omp_get_team_num();
    int before = omp_get_max_threads();
    omp_set_num_threads(99);
#pragma omp parallel
    {
      CHECK_TRUE(before <= limit && omp_get_thread_limit() <= limit);
      CHECK_EQ(omp_get_num_threads(), omp_get_thread_limit());
      CHECK_TRUE(teams > 2 || omp_get_num_threads() == 2);
      CHECK_EQ(omp_get_level(), 1);
      CHECK_EQ(omp_get_team_num(), team);
      CHECK_EQ(omp_get_num_teams(), teams);
#pragma omp single
#pragma omp task
      seen[omp_get_team_num()]++;
    }
  }
  for (int team = 0; team < 300; team++)
    CHECK_EQ(seen[team], team < teams);
}

// Teams that share a thread share nothing else, and a region's controls end with it.
static void checkTeamsInTurn(void) {
  int done = 0;
#pragma omp target teams distribute num_teams(20) reduction(+ : done)
  for (int i = 0; i < 60; i++) {
#pragma omp parallel num_threads(1)
    {
      CHECK_EQ(omp_get_max_active_levels(), 1);
      if (i % 7 == 0)
        omp_set_max_active_levels(3);
#pragma omp for schedule(dynamic)
      for (int j = 0; j < 3; j++)
#pragma omp parallel for schedule(dynamic) num_threads(1)
        for (int k = 0; k < 2; k++)
          done += omp_get_level();
    }
  }
  CHECK_EQ(done, 60 * 3 * 2 * 2);
}

// Returns only once four teams have been running at the same time.
#define MEET_ALL_TEAMS(...)                                                                        \
  do {                                                                                             \
    int arrived = 0;                                                                               \
    PRAGMA(omp target teams distribute num_teams(4) map(arrived) __VA_ARGS__)                      \
    for (int i = 0; i < 4; i++) {                                                                  \
      __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);                                           \
      while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 4)                                      \
        usleep(100);                                                                               \
    }                                                                                              \
    PRAGMA(omp taskwait)                                                                           \
  } while (0)

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  alarm(60);
  int teams = 0;
#pragma omp target teams reduction(+ : teams)
  teams++;
  CHECK_EQ(teams, atoi(argv[1]));

  MEET_ALL_TEAMS();
#pragma omp parallel num_threads(2)
#pragma omp single
  MEET_ALL_TEAMS();

  for (int n = 0; n <= 100; n += n < 10 ? 1 : 9)
    for (teams = 1; teams < 200; teams += teams < 3 ? 1 : 64)
      checkLoops(n, teams);
#pragma omp parallel for num_threads(3)
  for (int round = 0; round < 30; round++)
    checkLoops(100 - round, round % 5 + 1);
  checkLoopThatFillsItsIndex();
  checkTeamsInTurn();
  checkTeamsAreInitialThreads(1, 2);
  checkTeamsAreInitialThreads(2, 2);
  checkTeamsAreInitialThreads(300, 64);
  MEET_ALL_TEAMS(nowait);
}

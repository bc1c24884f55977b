// The numbers of teams and threads that a kernel sees depend on neither timing nor load, and a
// plain `teams` region reports as many teams as any loop gets.
// REQUIRES: host
// REASON: a GPU chooses its geometry by other rules.
// RUN: %compile && env OMP_NUM_THREADS=2 %run %t 2
// RUN: env OMP_NUM_THREADS=5 %run %t 5
#include "check.h"

#include <unistd.h>

static int teamsOfLoop(int trips, int microseconds) {
  int teams = 0;
#pragma omp target teams distribute parallel for map(teams)
  for (int i = 0; i < trips; i++)
    if (i == 0) {
      teams = omp_get_num_teams();
      if (microseconds != 0)
        usleep(microseconds);
    }
  return teams;
}

static void checkTeams(int most) {
  for (int trips = 1; trips < 300000; trips *= 7) {
    int teams = teamsOfLoop(trips, 0);
    CHECK(teams <= most, "a loop of %d has %d teams, and a plain region %d", trips, teams, most);
    for (int round = 0; round < 12; round++)
      CHECK_EQ(teamsOfLoop(trips, round == 6 ? 20000 : 0), teams);
  }
}

// Only the kernel's code says that a loop has chunks, and its first launch is like the others.
static void checkChunks(int most) {
  for (int round = 0; round < 3; round++) {
    int owners[200], runs = 0, last = -1;
#pragma omp target teams distribute dist_schedule(static, 2) lastprivate(last) map(owners, last)
    for (int i = 0; i < 200; i++)
      owners[last = i] = omp_get_team_num();
#pragma omp target teams distribute parallel for dist_schedule(static, 3) reduction(+ : runs)
    for (int i = 0; i < 200; i++)
      runs++;
    CHECK_TRUE(runs == 200 && last == 199);
    for (int i = 0; i < 200; i++)
      CHECK_EQ(owners[i], i / 2 % most);
  }
}

static void checkThreads(int cores) {
  for (int round = 0; round < 20; round++) {
    int sizes[2] = {0};
#pragma omp target map(sizes) nowait depend(out : sizes)
    for (int region = 0; region < 2; region++)
#pragma omp parallel
#pragma omp masked
      sizes[region] = omp_get_num_threads();
#pragma omp taskwait
#pragma omp target map(sizes)
    for (int region = 0; region < 2; region++)
#pragma omp parallel
#pragma omp masked
      sizes[region] += omp_get_num_threads();
    CHECK_EQ(sizes[0], 2 * cores);
    CHECK_EQ(sizes[1], 2 * cores);
  }
}

// With fewer iterations than cores, the rest work inside the teams.
static void checkFewIterations(int cores) {
  int threads = 0;
#pragma omp target teams distribute map(threads)
  for (int i = 0; i < 1; i++)
#pragma omp parallel reduction(+ : threads)
    threads++;
  CHECK_EQ(threads, cores);

  // To the runtime, one of these looks like the `parallel` of a `distribute parallel for`.
  for (int lookalike = 0; lookalike < 2; lookalike++) {
    int sizes[2] = {0};
#pragma omp target teams distribute map(sizes)
    for (int i = 0; i < 1; i++)
      for (int region = 0; region < 2; region++) {
        long x = region != lookalike, y = 0;
#pragma omp parallel firstprivate(x, y)
        if (x + y >= 0 && omp_get_thread_num() == 0)
          sizes[region] = omp_get_num_threads();
      }
    CHECK_EQ(sizes[0], sizes[1]);
  }
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  const int cores = atoi(argv[1]);
  int most = 0, limited = 0;
#pragma omp target teams reduction(+ : most)
  most++;
#pragma omp target teams thread_limit(128) reduction(+ : limited)
  limited++;
  CHECK_EQ(limited, most);
  checkFewIterations(cores);
  checkChunks(most);
  checkTeams(most);
  checkThreads(cores);
#pragma omp parallel num_threads(3)
  {
    checkTeams(most);
    checkThreads(cores);
  }
}

// Each CPU device has its own teams settings, and follows the variables that name it.
// REQUIRES: host
// REASON: a GPU's device runtime lacks these routines.
// libomp loses the records of two threads at exit, however many kernels have run.
// RUN: %compile && export LSAN_OPTIONS=detect_leaks=0 && %run %t
// RUN: env OMP_NUM_TEAMS_ALL=7 OMP_NUM_TEAMS_DEV=5 OMP_NUM_TEAMS_DEV_1=3 OMP_NUM_THREADS=2 \
// RUN:   OMP_NUM_THREADS_DEV_1=' 6' OMP_SCHEDULE_DEV_1=Guided,9 OMP_THREAD_LIMIT_DEV_2=1 \
// RUN:   OMP_TEAMS_THREAD_LIMIT_DEV_1=1 %run %t variables
#include "check.h"

typedef struct {
  int maxTeams, teamsLimit, threads, chunk;
} Seen;

static Seen ask(int device) {
  Seen seen = {0};
#pragma omp target device(device) map(seen) nowait
  {
    omp_sched_t kind;
    omp_get_schedule(&kind, &seen.chunk);
    seen.maxTeams = omp_get_max_teams();
    seen.teamsLimit = omp_get_teams_thread_limit();
#pragma omp parallel
#pragma omp masked
    seen.threads = omp_get_num_threads();
  }
#pragma omp taskwait
  return seen;
}

static int countTeams(int device) {
  int teams = 0;
#pragma omp target teams distribute device(device) map(teams)
  for (int i = 0; i < 1000; i++)
    if (i == 0)
      teams = omp_get_num_teams();
  return teams;
}

static void checkRoutines(void) {
  omp_set_num_teams(2);
  omp_set_teams_thread_limit(1);
#pragma omp target device(1)
  {
    omp_set_num_teams(9);
    omp_set_teams_thread_limit(4);
  }
  CHECK_EQ(omp_get_max_teams(), 2);
  CHECK_EQ(omp_get_teams_thread_limit(), 1);
  omp_set_num_teams(3);
  CHECK_EQ(ask(1).maxTeams, 9);
  CHECK_EQ(ask(1).teamsLimit, 4);
  CHECK_EQ(countTeams(1), 9);
  CHECK_EQ(ask(0).maxTeams, 0);
}

static void checkVariables(void) {
  CHECK_EQ(omp_get_max_teams(), 7);
  CHECK_EQ(omp_get_max_threads(), 2);
  CHECK_EQ(countTeams(0), 5);
  CHECK_EQ(countTeams(1), 3);
  Seen plain = ask(0), named = ask(1);
  CHECK_TRUE(plain.maxTeams == 5 && plain.teamsLimit == 0 && plain.threads == 2 && !plain.chunk);
  CHECK_TRUE(named.maxTeams == 3 && named.teamsLimit == 1 && named.threads == 6);
  CHECK_EQ(named.chunk, 9);
  CHECK_EQ(ask(2).threads, 1);
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  argc > 1 ? checkVariables() : checkRoutines();
}

// In each execution mode, a loop gets the right result and keeps its limits, whatever the limits
// and the trip count are. A generic-mode team needs a whole warp, even where its limit is lower.
//
// REQUIRES: gpu && ferry
// REASON: With LLVM's runtime, a generic-mode team smaller than a warp sums to 0 or deadlocks.
//
// In parts, as the time to link grows faster than the number of kernels.
// RUN: %compile -DCLAUSES && %run %t
// RUN: %compile -DCONSTANTS && %run %t
// RUN: %compile && env LIBOMPTARGET_INFO=16 %run %t 2>&1 | FileCheck %s
// RUN: env OMP_TEAMS_THREAD_LIMIT=1 %run %t 1
// RUN: env OMP_TEAMS_THREAD_LIMIT=40 %run %t 40
// RUN: env OMP_THREAD_LIMIT_DEV=8 %run %t 8
// RUN: env OMP_NUM_THREADS_DEV=8 OMP_NUM_TEAMS=2 %run %t 8
// CHECK-DAG: in SPMD mode
// CHECK-DAG: in Generic mode
// CHECK-DAG: in Generic-SPMD mode
#include "check.h"

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
enum { kParts = 4 };

struct Run {
  int trips, teams, limit; // 0 for no clause.
  int seenTeams, seenThreads;
  long sum;
};

#pragma omp begin declare target
// The compiler cannot tell that only one thread needs to call this, so the kernel stays generic.
__attribute__((noinline, optnone)) static void keepGeneric(int *team) {
  *team = omp_get_team_num();
}

static int visit(struct Run *run, int i) {
  if (i == 0) {
    run->seenTeams = omp_get_num_teams();
    run->seenThreads = omp_get_num_threads();
  }
  return i;
}
#pragma omp end declare target

#define SPMD(...)                                                                                  \
  PRAGMA(omp target teams distribute parallel for reduction(+ : sum) map(run) __VA_ARGS__)         \
  for (int i = 0; i < trips; i++)                                                                  \
    sum += visit(&run, i);

#define GENERIC(...)                                                                               \
  PRAGMA(omp target teams distribute reduction(+ : sum) map(run) __VA_ARGS__)                      \
  for (int part = 0; part < kParts; part++) {                                                      \
    int team;                                                                                      \
    long own = 0;                                                                                  \
    keepGeneric(&team);                                                                            \
    PRAGMA(omp parallel for reduction(+ : own))                                                    \
    for (int i = part; i < trips; i += kParts)                                                     \
      own += visit(&run, i);                                                                       \
    sum += own;                                                                                    \
  }

#define GENERIC_WITHOUT_TEAMS(...)                                                                 \
  PRAGMA(omp target map(run, sum) __VA_ARGS__) {                                                   \
    int team;                                                                                      \
    keepGeneric(&team);                                                                            \
    PRAGMA(omp parallel for reduction(+ : sum))                                                    \
    for (int i = 0; i < trips; i++)                                                                \
      sum += visit(&run, i);                                                                       \
  }

#define MADE_SPMD(...)                                                                             \
  PRAGMA(omp target teams distribute map(run, sum) __VA_ARGS__)                                    \
  for (int part = 0; part < kParts; part++) {                                                      \
    PRAGMA(omp parallel for)                                                                       \
    for (int i = part; i < trips; i += kParts) {                                                   \
      int value = visit(&run, i);                                                                  \
      PRAGMA(omp atomic) sum += value;                                                             \
    }                                                                                              \
  }

static int limitOfSettings;

static void judge(const char *form, struct Run run) {
  int limit = run.limit ? run.limit : limitOfSettings;
  CHECK(run.sum == (long)run.trips * (run.trips - 1) / 2 && (!limit || run.seenThreads <= limit) &&
            (!run.teams || run.seenTeams <= run.teams),
        "%s, %d trips, %d teams, limit %d: the sum is %ld, with %d teams of %d", form, run.trips,
        run.teams, limit, run.sum, run.seenTeams, run.seenThreads);
}

#define TRY(FORM, tripCount, teamCount, threadLimit, ...)                                          \
  do {                                                                                             \
    struct Run run = {tripCount, teamCount, threadLimit};                                          \
    int trips = run.trips;                                                                         \
    long sum = 0;                                                                                  \
    FORM(__VA_ARGS__)                                                                              \
    run.sum = sum;                                                                                 \
    judge(#FORM " " #__VA_ARGS__, run);                                                            \
  } while (0)

#if !defined(CLAUSES) && !defined(CONSTANTS)
static void sweep(void) {
  const int counts[] = {0, 1, 33, 1000, 20001};
  for (int at = 0; at < COUNT(counts); at++) {
    TRY(SPMD, counts[at], 0, 0);
    TRY(MADE_SPMD, counts[at], 0, 0);
    TRY(GENERIC, counts[at], 0, 0);
  }
}
#elif defined(CLAUSES)
static void sweep(void) {
  const int limits[] = {1, 2, 31, 32, 33, 64, 65, 100, 128, 257, 1024, 2000};
  const int teams[] = {1025, 1, 3, 65}; // A reduction has slots for 1024.
  for (int at = 0; at < COUNT(limits); at++) {
    int limit = limits[at];
    TRY(SPMD, 2500, teams[at % 4], limit, num_teams(teams[at % 4]) thread_limit(limit));
    TRY(MADE_SPMD, 2500, 0, limit, thread_limit(limit));
    TRY(GENERIC, 2500, 0, limit, thread_limit(limit));
    TRY(GENERIC_WITHOUT_TEAMS, 2500, 0, limit, thread_limit(limit));
  }
}
#else
// A constant limit is compiled into the kernel.
static void sweep(void) {
  TRY(GENERIC, 1000, 0, 8, thread_limit(8));
  TRY(GENERIC, 1000, 0, 32, thread_limit(32));
}
#endif

int main(int count, char **arguments) {
  limitOfSettings = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 0;
  sweep();
}

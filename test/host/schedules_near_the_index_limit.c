// Loops that nearly fill their index type end, and run each iteration once.
// REQUIRES: host
// REASON: a GPU's schedules belong to its device runtime.
// RUN: %compile && env OMP_NUM_THREADS=3 OMP_SCHEDULE=static,1000000000 %run %t 2>&1 | FileCheck %s
// CHECK: warning: the static schedule of the loop at schedules_near_the_index_limit.c:{{.*}} 64 bits
// CHECK-NEXT: done
#include "check.h"

#include <limits.h>
#include <unistd.h>

#define PRAGMA(text) _Pragma(#text)

// The compiler turns each chunk's additions into one.
#define CHECK_LOOP(Index, trips, ...)                                                              \
  do {                                                                                             \
    volatile Index given = trips;                                                                  \
    const Index n = given;                                                                         \
    unsigned long count = 0, sum = 0;                                                              \
    PRAGMA(omp target __VA_ARGS__ reduction(+ : count, sum))                                       \
    for (Index i = 0; i < n; i++)                                                                  \
      count++, sum += i;                                                                           \
    CHECK_EQ(count, n);                                                                            \
    CHECK_EQ(sum, (unsigned long)((__int128)n * (n - 1) / 2));                                     \
  } while (0)

int main(void) {
  REQUIRE_DEVICE();
  alarm(120);
  CHECK_LOOP(int, 2000000000, teams distribute num_teams(1024) dist_schedule(static, 1 << 18));
  CHECK_LOOP(int, INT_MAX, teams distribute num_teams(1) dist_schedule(static, 1 << 28));
  CHECK_LOOP(unsigned, UINT_MAX, teams distribute num_teams(5) dist_schedule(static, 1 << 26));
  CHECK_LOOP(int, INT_MAX, teams distribute parallel for num_teams(7) dist_schedule(static, 99999));
  CHECK_LOOP(int, INT_MAX, teams distribute parallel for num_teams(1) schedule(static, 1 << 27));
  CHECK_LOOP(int, INT_MAX, parallel for schedule(static, 1 << 29));
  CHECK_LOOP(int, INT_MAX, parallel for schedule(static, INT_MAX));
  CHECK_LOOP(unsigned, UINT_MAX, parallel for schedule(runtime));
  CHECK_LOOP(unsigned, UINT_MAX, parallel for schedule(dynamic, 1 << 30));
  CHECK_LOOP(int, INT_MAX, parallel for schedule(guided, 1 << 28));
  fputs("done\n", stderr);
}

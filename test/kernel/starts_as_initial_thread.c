// A target region is run by an initial thread: even when launched from inside a
// host parallel region, it is thread 0 of 1 and shares no loop with that team.
//
// RUN: %compile-and-run

#include "check.h"

#pragma omp begin declare target
__attribute__((noinline)) static void countTo(int n, int *count) {
#pragma omp for nowait
  for (int i = 0; i < n; i++)
    ++*count;
}
#pragma omp end declare target

int main(void) {
  REQUIRE_DEVICE();
#pragma omp parallel num_threads(4)
  {
    int id = -1, size = -1, level = -1, count = 0;
#pragma omp target map(from : id, size, level) map(tofrom : count)
    {
      id = omp_get_thread_num();
      size = omp_get_num_threads();
      level = omp_get_level();
      countTo(100, &count);
    }
#pragma omp critical
    CHECK(id == 0 && size == 1 && level == 0 && count == 100,
          "thread %d of %d at level %d ran %d of 100 iterations", id, size, level, count);
  }
}

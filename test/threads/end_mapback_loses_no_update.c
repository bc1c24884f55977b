// Entering and leaving a map are atomic steps, so atomic increments made by
// concurrent regions that each map the counter tofrom all reach the host.
//
// RUN: %compile-and-run

#include "check.h"

enum { THREADS = 8, ROUNDS = TEST_ON_GPU ? 500 : 5000 };

int main(void) {
  REQUIRE_DEVICE();
  // The padding makes each copy long enough for another thread to arrive.
  static long counter[2048];
  int team = 0;
#pragma omp parallel num_threads(THREADS)
  {
#pragma omp single
    team = omp_get_num_threads();
    for (int r = 0; r < ROUNDS; r++) {
#pragma omp target map(tofrom : counter)
      {
#pragma omp atomic
        counter[0]++;
#pragma omp atomic
        counter[2047]++;
      }
    }
  }
  long want = (long)team * ROUNDS;
  CHECK(counter[0] == want && counter[2047] == want, "counted %ld and %ld, expected %ld",
        counter[0], counter[2047], want);
  CHECK(!isPresent(counter), "the counter is still mapped");
}

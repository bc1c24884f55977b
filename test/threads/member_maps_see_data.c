// Concurrent regions that each map the same two members of a struct all read the
// host's values, never storage that was allocated but not yet filled.
//
// RUN: %compile-and-run

#include "check.h"

enum { THREADS = 8, PHASES = 200, ROUNDS = TEST_ON_GPU ? 5 : 100, N = 64 };
struct Config {
  int unused;
  int low[N];
  int high[N];
};

int main(void) {
  REQUIRE_DEVICE();
  static struct Config config;
#pragma omp parallel num_threads(THREADS)
  for (int phase = 1; phase <= PHASES; phase++) {
    // Nothing is mapped here. New values make a recycled device block stand out.
#pragma omp single
    config.low[0] = config.high[N - 1] = phase;
    for (int r = 0; r < ROUNDS; r++) {
      int low = 0, high = 0;
#pragma omp target map(to : config.low, config.high) map(from : low, high)
      {
        low = config.low[0];
        high = config.high[N - 1];
      }
      CHECK(low == phase && high == phase, "phase %d read %d and %d", phase, low, high);
    }
#pragma omp barrier
  }
  CHECK(!isPresent(config.low), "the members are still mapped");
}

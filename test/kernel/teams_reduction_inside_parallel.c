// Several host threads can each run target teams loops with a reduction.
//
// RUN: %compile-and-run

#include "check.h"

enum { THREADS = 4, ROUNDS = 25, N = 1000 };

int main(void) {
  REQUIRE_DEVICE();
#pragma omp parallel for num_threads(THREADS)
  for (int t = 0; t < THREADS; t++)
    for (int r = 0; r < ROUNDS; r++) {
      long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
      for (int i = 0; i < N; i++)
        sum += i + t;
      CHECK(sum == N * (N - 1L) / 2 + N * t, "thread %d got %ld", t, sum);
    }
}

// A mistake that OpenMP runtimes pass in silence: the host changes data that is already mapped, so
// the inner 'to' copies nothing and the kernel computes with old values.
//
//   clang-22 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu stale_copy.c -o stale_copy
//   build/bin/ferry check -- ./stale_copy
#include <stdio.h>

int main(void) {
  double rate[4] = {1, 1, 1, 1}, total = 0;
#pragma omp target data map(to : rate)
  {
    rate[2] = 5;
#pragma omp target map(to : rate) map(tofrom : total)
    for (int i = 0; i < 4; i++)
      total += rate[i];
  }
  printf("The total is %g, and should be 8.\n", total);
}

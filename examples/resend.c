// A loop that moves far more data than it needs to. `ferry profile` says which, and what to change.
//
//   clang-22 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu resend.c -o resend
//   build/bin/ferry profile -- ./resend
#include <stdio.h>

enum { kCells = 4096, kSteps = 1000 };
static double rate[kCells], level[kCells];

int main(void) {
  for (int i = 0; i < kCells; i++)
    rate[i] = i;
  for (int step = 0; step < kSteps; step++) {
#pragma omp target map(to : rate) map(tofrom : level)
    for (int i = 0; i < kCells; i++)
      level[i] += rate[i];
  }
  printf("The last cell holds %.0f.\n", level[kCells - 1]);
}

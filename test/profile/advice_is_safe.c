// Each fix is applied as it is printed, and the results must stay as they were.
// RUN: %compile && %run FERRY_PROFILE=on %t > %t.before 2> %t.advice
// RUN: %python %S/Inputs/apply_advice.py %t.advice %s > %t.c
// RUN: FileCheck %s < %t.c
// RUN: %cc %t.c -o %t && %run %t | diff - %t.before
// REQUIRES: ferry
// UNSUPPORTED: checking, kit
// REASON: the profiler is Ferry's own, looks for no waste beside the checker, and needs a compiler.
#include "check.h"

enum { N = 1000 };
static double x[N], y[N], rate[N], scratch[N];

int main(void) {
  double *old = x, *next = y, sum = 0;
  rate[7] = 2;
  // CHECK-DAG: {{^}}#pragma omp target data map(tofrom: {{old|next}}[0:N], {{old|next}}[0:N])
  // CHECK-DAG: {{^}}#pragma omp target data map(to: rate)
  // DATA REGIONS
  for (int step = 0; step < 50; step++) {
#pragma omp target map(old[0 : N], next[0 : N]) map(to : rate)
    for (int i = 0; i < N; i++)
      next[i] = old[i] + rate[i] + 1;
#pragma omp target map(to : old[0 : N], next[0 : N]) map(sum)
    sum += next[7] - old[7];
    double *swapped = old;
    old = next;
    next = swapped;
  }
  // The second upload of each step is wasted, but the first undoes what the last kernel did.
  // CHECK-DAG: {{^}}#pragma omp target data map(alloc: scratch)
  // DATA REGIONS
  for (int step = 0; step < 10; step++) {
#pragma omp target map(to : scratch) map(sum)
    sum += scratch[7];
#pragma omp target map(to : scratch)
    ((volatile double *)scratch)[7] += 1;
  }
  printf("%g %g %g\n", x[7], y[7], sum);
}

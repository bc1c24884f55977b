// A `local` variable is the device's own: it keeps its value there, and is never mapped.
// REQUIRES: host && ferry && has-clang-23
// REASON: Only clang 23 knows the clause, and it builds only for the CPU here.
// RUN: %cc-23 -fopenmp-version=60 %s -o %t && %run %t
#include "check.h"

int count = 5;
#if __clang_major__ >= 23
#pragma omp declare target local(count)
#endif

int main(void) {
  int seen = 0;
  count = 1;
  for (int round = 0; round < 2; round++)
#pragma omp target map(from : seen)
    seen = ++count;
  CHECK_TRUE(seen == 7 && count == 1);
}

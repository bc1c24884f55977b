// An image whose constructors nothing can run is refused, not used with unconstructed variables.
//
// REQUIRES: cuda && ferry
// REASON: Only NVIDIA images need a kernel for their constructors that the compiler may leave out.
//
// RUN: %compile-and-run
// RUN: env LC_ALL=C sed 's/device\$init/device$lost/g' %t > %t.lost && chmod +x %t.lost
// RUN: not --crash %run %t.lost 2>&1 | FileCheck %s
// CHECK: has constructors, but no kernel

#include "check.h"

#pragma omp begin declare target
int seed;
struct Seeder {
  Seeder() { *(volatile int *)&seed = 7; }
} seeder;
#pragma omp end declare target

int main() {
  REQUIRE_DEVICE();
  int seen = 0;
#pragma omp target map(from : seen)
  seen = seed;
  CHECK_EQ(seen, 7);
}

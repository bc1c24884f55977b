// A kernel may change a shared variable through another library's code. If it changes the same
// bytes through its own code too, one change would be lost, so the program stops.
//
// REQUIRES: host
// REASON: GPU images cannot refer to each other.
//
// RUN: %compile-library && %compile %t.so
// RUN: not --crash %run %t 2>&1 | FileCheck %s
// CHECK: disjoint changes are merged
// CHECK: a kernel has changed 'counts' from the code of two libraries
// CHECK: define the variable in one library

#include "check.h"

#pragma omp begin declare target
inline int counts[2];
void countInLibrary(int index);
#ifdef LIBRARY
void countInLibrary(int index) { ++counts[index]; }
#endif
#pragma omp end declare target

#ifndef LIBRARY
int main() {
  for (int index = 0; index < 2; index++) {
#pragma omp target
    {
      countInLibrary(index);
      counts[1 - index] += 10;
    }
  }
#pragma omp target update from(counts)
  CHECK_TRUE(counts[0] == 11 && counts[1] == 11);
  fputs("disjoint changes are merged\n", stderr);
#pragma omp target
  {
    countInLibrary(0);
    ++counts[0];
  }
}
#endif

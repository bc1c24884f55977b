// A variable whose type differs between host and device code is refused, not overrun.
// REQUIRES: ferry
// REASON: LLVM words this differently.
// RUN: %compile -Xarch_device -DON_DEVICE && not --crash %run %t 2>&1 | FileCheck %s
// CHECK: 'table' has 400 bytes on the host, but only 8 on device 0
// CHECK-NEXT: give its type the same definition in host and device code
#include "check.h"

#pragma omp begin declare target
#ifdef ON_DEVICE
int table[2];
#else
int table[100];
#endif
#pragma omp end declare target

int main(void) {
#pragma omp target update to(table)
#pragma omp target
  table[0] = 1;
}

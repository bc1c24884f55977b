// malloc works up to the end of the heap and traps there; recursion gets a stack.
//
// REQUIRES: amdgpu && clang-19 && ferry
// REASON: only clang 19's AMD images take their heap from the host
//
// RUN: %compile-and-run
// RUN: env LIBOMPTARGET_HEAP_SIZE=1M LIBOMPTARGET_STACK_SIZE=32K %run %t
// RUN: env LIBOMPTARGET_HEAP_SIZE=1000K not --crash %run %t 2>&1 | FileCheck %s --check-prefix=FULL
// RUN: env LIBOMPTARGET_HEAP_SIZE=900000G not --crash %run %t 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: %compile -mcode-object-version=4 && %run %t
//
// FULL: a kernel trapped (an assertion, an abort or a full heap)
// FULL: heap_and_stack.c:
// HUGE: LIBOMPTARGET_HEAP_SIZE sets its size

#include "check.h"

enum { kBlocks = 16, kBlockSize = 64 << 10 };

#pragma omp begin declare target
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
#pragma omp end declare target

int main(void) {
  REQUIRE_DEVICE();
  char *blocks[kBlocks];
  int result = 12;
#pragma omp target map(from : blocks) map(tofrom : result)
  {
    for (int i = 0; i < kBlocks; i++) {
      blocks[i] = malloc(kBlockSize);
      blocks[i][kBlockSize - 1] = (char)i;
    }
    result = fibonacci(result);
  }
  CHECK_EQ(result, 144);

  char last = 0;
  CHECK_EQ(omp_target_memcpy(&last, blocks[kBlocks - 1], 1, 0, kBlockSize - 1,
                             omp_get_initial_device(), omp_get_default_device()),
           0);
  CHECK_EQ(last, kBlocks - 1);
}

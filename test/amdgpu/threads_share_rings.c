// More threads than hardware queues get right results, and a failure in one ends the program.
//
// REQUIRES: amdgpu && fake-gpu && ferry
// REASON: it makes the fake HSA runtime reorder work and fail
//
// RUN: %compile
// RUN: env LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES=1 LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE=3 %run %t
// RUN: env FAKE_DRIVER_MODE=threads LIBOMPTARGET_AMDGPU_STREAM_BUSYWAIT=0 %run %t
// RUN: env FAKE_DRIVER_FAIL=hsa_queue_create:2+ %run %t
// RUN: env FAKE_DRIVER_FAIL=copy:20 not --crash %run %t 2>&1 | FileCheck %s --check-prefix=COPY
// RUN: env FAKE_DRIVER_FAIL=copy:21 LIBOMPTARGET_AMDGPU_STREAM_BUSYWAIT=0 not --crash %run %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=COPY
// RUN: env FAKE_DRIVER_FAIL=kernel:9 not --crash %run %t 2>&1 | FileCheck %s --check-prefix=KERNEL
//
// COPY: a copy failed
// KERNEL: memory access fault at 0x
// KERNEL: threads_share_rings.c:

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
#pragma omp parallel num_threads(6)
  for (int round = 0; round < 20; round++) {
    int values[64];
    for (int i = 0; i < 64; i++)
      values[i] = omp_get_thread_num() + round;
    int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : values)
    for (int i = 0; i < 64; i++)
      sum += values[i];
    CHECK_EQ(sum, 64 * values[0]);
  }
}

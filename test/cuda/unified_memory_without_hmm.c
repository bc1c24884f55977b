// A program that requires unified_shared_memory keeps an NVIDIA GPU that lacks HMM, and works there
// on managed memory. If a kernel faults, the message names the likely cause.
//
// REQUIRES: cuda && fake-gpu
// REASON: Only the fake CUDA driver can be made to lack HMM.
//
// RUN: %compile
// RUN: env FAKE_DRIVER_NO_HMM=1 %run %t
// RUN: %if ferry %{ env FAKE_DRIVER_NO_HMM=1 not --crash %run %t fault 2>&1 | FileCheck %s %}
// RUN: %if ferry %{ not --crash %run %t fault 2>&1 | FileCheck %s --check-prefix=HMM %}
// RUN: %if ferry && !sanitizer && !kit %{ env FAKE_DRIVER_NO_HMM=1 %run %build/bin/ferry devices %t | FileCheck %s --check-prefix=LIST %}
//
// CHECK: faulted: CUDA_ERROR_ILLEGAL_ADDRESS
// CHECK: requires unified_shared_memory, {{.*}} this GPU has no HMM
// HMM: faulted: CUDA_ERROR_ILLEGAL_ADDRESS
// HMM-NOT: no HMM
// LIST: CUDA 0 matches, but without HMM
// LIST: OpenMP's device numbers: 0 is CUDA 0

#include "check.h"

#pragma omp requires unified_shared_memory

void *llvm_omp_target_alloc_shared(size_t, int);

int main(int count, char **arguments) {
  CHECK_TRUE(omp_get_num_devices() > 0);
  int *managed = llvm_omp_target_alloc_shared(2 * sizeof(int), omp_get_default_device());
  int *values = count > 1 ? (int *)8 : managed, copied = 1;
  managed[0] = 41, managed[1] = 1;
#pragma omp target map(close, tofrom : copied)
  {
    values[0] += copied++;
    values[1] = omp_is_initial_device();
  }
  CHECK_TRUE(managed[0] == 42 && managed[1] == 0 && copied == 2);
}

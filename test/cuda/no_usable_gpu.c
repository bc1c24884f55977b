// Without a driver, a GPU or a matching image there are no CUDA devices, and the log says why.
//
// REQUIRES: cuda && fake-gpu && ferry
// REASON: The fake CUDA driver plays each kind of machine.
//
// RUN: %cc-cuda-only %s -o %t
// DEFINE: %{logging} = OMP_TARGET_OFFLOAD=default LIBOMPTARGET_DEBUG=1 %run
// DEFINE: %{check} = 2>&1 | FileCheck %s --check-prefixes=CHECK
// RUN: env FAKE_DRIVER_DEVICES=0 %{logging} %t %{check},NONE
// RUN: env FAKE_DRIVER_FAIL=cuInit=34 %{logging} %t %{check},STUB
// RUN: env FAKE_DRIVER_ARCH=sm_80 %{logging} %t %{check}
// RUN: env FAKE_DRIVER_DEVICES=0 not --crash %run %t
//
// A machine that runs the tests may have a real driver, so an unusable file stands for none.
// RUN: mkdir -p %t.empty && touch %t.empty/libcuda.so.1
// RUN: env %{logging} LD_LIBRARY_PATH=%lib:%t.empty %t %{check},BROKEN

// NONE: the CUDA driver sees no GPU
// STUB: the CUDA toolkit's stub
// BROKEN: libcuda.so.1 cannot be loaded
// CHECK: 0 devices, on the host: 1

#include "check.h"

int main(void) {
  int onHost = -1;
#pragma omp target map(from : onHost)
  onHost = omp_is_initial_device();
  printf("%d devices, on the host: %d\n", omp_get_num_devices(), onHost);
}

// A memory fault and a trap, as the runtime reports them, end the program with their cause.
//
// REQUIRES: rocr && ferry
// REASON: It needs ROCr 6.0 and 6.3, no sanitizer and -Dtarget=amdgpu. The messages are Ferry's.
//
// RUN: %rocr-cc %s -o %t
// DEFINE: %{on-some} = %on-rocr --machines='mi250*2,radeon' not --crash
// RUN: %{on-some} %t fault 2>&1 | FileCheck %s -D'CAUSE=memory access fault at 0x'
// RUN: %{on-some} %t trap 2>&1 | FileCheck %s -D'CAUSE=a kernel trapped'
//
// CHECK: AMDGPU device 1 (AMD Instinct MI250X) faulted: [[CAUSE]]
// CHECK: kernel in flight: __omp_offloading_{{.*}}_main_l
// CHECK: AMDGPU device 0 (Radeon RX 7900 XTX) faulted: [[CAUSE]]

#include "Inputs/rocr.h"

static Progress playTrap(const Launch *launch) { return kFakeKfdTrapped; }

int main(int count, char **arguments) {
  int *unmapped = malloc(sizeof(int)), result = 0;
  fakeKfdSetKernel(strcmp(arguments[1], "trap") == 0 ? playTrap : playAddOne);
#pragma omp target is_device_ptr(unmapped) map(from : result) device(gpuCount() - 1)
  {
    int value = ++*unmapped;
    result = value;
  }
}

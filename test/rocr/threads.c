// Threads that share GPUs, their engines and their hardware queues each get their own results.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr --machines='mi250,mi300a*2,mi300x*2,radeon' %t

#include "Inputs/rocr.h"

// Kernels take a while, so that copies have to wait for them.
static Progress playSlowly(const Launch *launch) {
  static unsigned calls;
  return ++calls % 7 != 0 ? kFakeKfdRunning : playAddOne(launch);
}

int main(void) {
  fakeKfdSetKernel(playSlowly);
#pragma omp parallel for num_threads(6)
  for (int index = 0; index < 300; index++) {
    int values[4] = {index};
#pragma omp target map(tofrom : values) device(index % gpuCount())
    values[0]++;
    CHECK_EQ(values[0], index + 1);
  }
}

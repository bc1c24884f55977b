// With xnack on, an MI300A uses host memory in place. Other GPUs copy, unless told otherwise.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr --machines='mi300a,mi300a*3' env HSA_XNACK=1 %t in-place
// RUN: %on-rocr --machines=mi300a env HSA_XNACK=0 %t copied
// RUN: %on-rocr --machines=mi250,mi300x,radeon env HSA_XNACK=1 %t copied
// RUN: %on-rocr --machines=mi250,mi300x env HSA_XNACK=1 OMPX_APU_MAPS=1 %t in-place

#include "Inputs/rocr.h"

static uint64_t seen;

static Progress noteAddress(const Launch *launch) {
  seen = argumentOf(launch);
  return playAddOne(launch);
}

int main(int count, char **arguments) {
  fakeKfdSetKernel(noteAddress);
  for (int device = 0; device < gpuCount(); device++) {
    int values[100] = {5};
#pragma omp target map(tofrom : values) device(device)
    values[0]++;
    CHECK_EQ(values[0], 6);
    CHECK_EQ(seen == (uint64_t)values, strcmp(arguments[1], "in-place") == 0);
  }
}

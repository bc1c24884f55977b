// A region runs on the host when the program asks for that, or when no device can run it and
// OMP_TARGET_OFFLOAD allows it.
//
// REQUIRES: host
// REASON: It builds its own GPU program, to run where there is no driver.
//
// RUN: %compile
// RUN: %run %t | grep -x 'default device: device'
// RUN: env -u OMP_TARGET_OFFLOAD %run %t | grep -x 'default device: device'
// RUN: env OMP_DEFAULT_DEVICE=3 %run %t | grep -x 'default device: device'
// RUN: env OMP_DEFAULT_DEVICE=4 %run %t | grep -x 'default device: host'
// RUN: env OMP_TARGET_OFFLOAD=DISABLED %run %t | grep -x 'default device: host'
//
// A program whose only image is for a GPU that is hidden or absent.
// RUN: %cc-amdgpu-only %s -o %t.gpu
// RUN: env -u OMP_TARGET_OFFLOAD ROCR_VISIBLE_DEVICES= %run %t.gpu | grep -x 'default device: host'
// RUN: env ROCR_VISIBLE_DEVICES= not --crash %run %t.gpu 2>&1 | grep 'offloading is mandatory'

#include "check.h"

static int runsOnHost(int device, int offload) {
  int onHost = -1, x[2] = {1};
#pragma omp target data map(tofrom : x) device(device) if (offload)
#pragma omp target map(from : onHost) device(device) if (offload)
  {
    onHost = omp_is_initial_device();
    x[1] = x[0] + 1;
  }
  CHECK_EQ(x[1], 2);
  return onHost;
}

int main(void) {
  int device = omp_get_default_device();
  printf("default device: %s\n", runsOnHost(device, 1) ? "host" : "device");
  CHECK_TRUE(runsOnHost(device, 0));
  CHECK_TRUE(runsOnHost(omp_get_initial_device(), 1));
}

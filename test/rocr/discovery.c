// Each GPU is a device, in the driver's order, and runs the image that was built for it.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr %t
// RUN: %on-rocr --machines='mi300x*3' env ROCR_VISIBLE_DEVICES=2,0 %t 2 0
//
// LLVM numbers GPUs of different models in the order of the program's images.
// RUN: %if ferry %{ %on-rocr --machines=mi250+radeon+mi300x %t %}
// RUN: %if ferry %{ %on-rocr --machines=mi250+radeon %build/bin/ferry devices %t | FileCheck %s %}
//
// CHECK: AMDGPU 0 AMD Instinct MI250X (gfx90a:sramecc+:xnack-, 64.0 GiB)
// CHECK: AMDGPU 1 Radeon RX 7900 XTX (gfx1100, 24.0 GiB)
// CHECK: OpenMP's device numbers: 0 is AMDGPU 0, 1 is AMDGPU 1.

#include "Inputs/rocr.h"

static Launch seen;
static hsa_kernel_dispatch_packet_t packet;

static Progress noteLaunch(const Launch *launch) {
  seen = *launch;
  packet = *launch->packet;
  return kFakeKfdFinished;
}

static bool isRadeon(int gpu) {
  const char *model = getenv("FAKE_KFD_GPUS");
  while (gpu--)
    model = strchr(model, ' ') + 1;
  return strncmp(model, "radeon", strlen("radeon")) == 0;
}

// The arguments are the GPUs that are visible, if not all are.
int main(int count, char **visible) {
  CHECK_EQ(omp_get_num_devices(), count > 1 ? count - 1 : gpuCount());
  fakeKfdSetKernel(noteLaunch);
  for (int device = 0; device < omp_get_num_devices(); device++) {
    packet.grid_size_x = 0;
#pragma omp target teams distribute parallel for num_teams(5) thread_limit(128) device(device)
    for (int i = 0; i < 10000; i++) {
    }
    int gpu = count > 1 ? atoi(visible[1 + device]) : device;
    CHECK_EQ(seen.gpu, gpu);
    CHECK_EQ(seen.waveSize, isRadeon(gpu) ? 32 : 64);
    CHECK_EQ(packet.workgroup_size_x, 128);
    CHECK_EQ(packet.grid_size_x, 5 * 128);
  }
}

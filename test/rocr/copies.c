// Copies of every size and alignment arrive whole: to and from a GPU, within one, and between two.
// The runtime picks an engine or a kernel for each, and the stand-in checks every access.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr --machines='mi250,mi250*3,mi300a,mi300a*3,mi300x,mi300x*3,radeon' %t
// RUN: %on-rocr --machines='mi250*2' env HSA_ENABLE_SDMA=0 %t
//
// LLVM copies directly even between GPUs that cannot reach each other, which faults.
// RUN: %if ferry %{ %on-rocr --machines='radeon*3,mi250+radeon' %t %}

#include "Inputs/rocr.h"

// Around the edges of a page, the runtime's choice of a kernel, a chunk, and one engine packet.
static const size_t kSizes[] = {1, 4097, (1 << 20) - 1, 1 << 20, (4 << 20) + 3};
enum { kLargest = (4 << 20) + 16 };

static unsigned char *sent, *received;

static void copy(void *to, int toDevice, size_t toOffset, void *from, int fromDevice,
                 size_t fromOffset, size_t size) {
  CHECK_EQ(omp_target_memcpy(to, from, size, toOffset, fromOffset, toDevice, fromDevice), 0);
}

static void roundTrip(int first, int second) {
  static size_t start;
  int host = omp_get_initial_device();
  void *here = omp_target_alloc(kLargest, first), *there = omp_target_alloc(kLargest, second);
  for (size_t i = 0; i < sizeof kSizes / sizeof *kSizes; i++) {
    size_t size = kSizes[i];
    start = (start + 1) % 11;
    memset(received, 0, size + 1);
    copy(here, first, 1, sent, host, start, size);
    copy(there, second, 1 + i, here, first, 1, size);
    copy(received, host, 0, there, second, 1 + i, size);
    CHECK(memcmp(received, sent + start, size) == 0 && received[size] == 0,
          "%zu bytes from GPU %d to GPU %d differ", size, first, second);
  }
  omp_target_free(here, first);
  omp_target_free(there, second);
}

static Progress playDouble(const Launch *launch) {
  int *values = fakeKfdReach(launch, argumentOf(launch), 3 * sizeof(int));
  for (int i = 0; values && i < 3; i++)
    values[i] *= 2;
  return kFakeKfdFinished;
}

// Enough of them to wrap the ring of packets around.
static void mapAroundKernels(int device) {
  fakeKfdSetKernel(playDouble);
  for (int round = 0; round < 300; round++) {
    int values[3] = {round, 2, 3};
#pragma omp target map(tofrom : values) device(device)
    for (int i = 0; i < 3; i++)
      values[i] *= 2;
    CHECK_EQ(values[0] + values[2], 2 * round + 6);
  }
}

int main(void) {
  sent = malloc(kLargest), received = malloc(kLargest);
  for (size_t i = 0; i < kLargest; i++)
    sent[i] = 1 + i % 251;
  int last = gpuCount() - 1;
  roundTrip(0, 0);
  CHECK_TRUE(fakeKfdCount(kFakeKfdKernelCopies) > 0);
  CHECK_EQ(fakeKfdCount(kFakeKfdEngineCopies) > 0, !getenv("HSA_ENABLE_SDMA"));
  if (last != 0) {
    roundTrip(0, last);
    roundTrip(last, 0);
  }
  CHECK_EQ(fakeKfdCount(kFakeKfdPeerCopies) > 0, last != 0 && !machineHas("radeon"));
  mapAroundKernels(last);
}

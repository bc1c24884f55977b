// What the tests on AMD's own runtime share. No GPU code runs there: a test plays the part of its
// kernels in a function for fakeKfdSetKernel().
#pragma once

#include "../../drivers/kfd/fake_kfd.h"
#include "check.h"

#include <stdbool.h>

// The stand-in is preloaded.
#pragma weak fakeKfdSetKernel
#pragma weak fakeKfdReach
#pragma weak fakeKfdCount

typedef struct FakeKfdLaunch Launch;
typedef enum FakeKfdProgress Progress;

// The first argument of a region's kernel is the launch environment.
static inline uint64_t argumentOf(const Launch *launch) { return launch->arguments[1]; }

static inline int gpuCount(void) {
  int count = 1;
  for (const char *models = getenv("FAKE_KFD_GPUS"); *models; models++)
    count += *models == ' ';
  return count;
}

static inline bool machineHas(const char *model) {
  return strstr(getenv("FAKE_KFD_GPUS"), model) != NULL;
}

// Plays the kernel of addOne().
static inline Progress playAddOne(const Launch *launch) {
  int *value = (int *)fakeKfdReach(launch, argumentOf(launch), sizeof(int));
  if (value)
    ++*value;
  return kFakeKfdFinished;
}

// `value` is an address that the GPU is to use as it is.
static inline void addOne(int *value, int device) {
  fakeKfdSetKernel(playAddOne);
#pragma omp target is_device_ptr(value) device(device)
  ++*value;
  fakeKfdSetKernel(NULL);
}

// Sends a value through a GPU's memory and a kernel.
static inline void useGpu(int device) {
  int value = 41;
#pragma omp target data map(tofrom : value) use_device_addr(value) device(device)
  addOne(&value, device);
  CHECK_EQ(value, 42);
}

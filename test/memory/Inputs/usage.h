// What the process holds, and the steps that fill a device's cache.
#pragma once

#include "check.h"

#include <dlfcn.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static inline long processStatus(const char *label) {
  FILE *file = fopen("/proc/self/status", "r");
  char line[256];
  long value = -1;
  while (file && fgets(line, sizeof line, file))
    if (strncmp(line, label, strlen(label)) == 0)
      value = strtol(line + strlen(label), NULL, 10);
  CHECK(value >= 0, "the process has no %s", label);
  fclose(file);
  return value;
}

static inline long addressSpaceMib(void) { return processStatus("VmSize:") / 1024; }

static inline long blocksOnFakeGpu(void) {
#ifdef ON_CUDA
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
#else
  void *driver = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
#endif
  long (*count)(const char *) = dlsym(driver, "fakeDriverCount");
  return count("device-blocks");
}

// `map(alloc)` never touches the host's bytes, so any address will do.
static inline void mapAndUnmap(size_t size, int device) {
  char *data = (char *)((uintptr_t)1 << 44);
#pragma omp target data map(alloc : data[0 : size]) device(device)
  {
  }
}

// A large block stays only if it is wanted again soon, and a busy machine can delay that.
#define REPEAT_UNTIL(condition, step)                                                              \
  for (int tries_ = 0; step, !(condition); tries_++)                                               \
  CHECK(tries_ < 100, "%s never holds", #condition)

// The test's time limit ends a wait that is in vain.
#define SLEEP_UNTIL(condition)                                                                     \
  while (!(condition))                                                                             \
  usleep(20000)

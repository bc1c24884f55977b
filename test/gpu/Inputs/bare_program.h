// For tests that drive a fake driver by hand. The program takes its own images at registration, so
// no offload runtime ever sees them. It is run as `PROGRAM SCENARIO`.
#pragma once

#include "check.h"

#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

// The layouts of clang 19.
struct Entry {
  void *address;
  const char *name;
  size_t size;
  int32_t flags, data;
};
struct Image {
  const char *begin, *end;
  const Entry *entriesBegin, *entriesEnd;
};
struct Images {
  int32_t count;
  const Image *images;
};

inline const Image *gpuImage;

extern "C" void __tgt_register_lib(const Images *all) { gpuImage = all->images; }
extern "C" void __tgt_unregister_lib(const Images *) {}
extern "C" long fakeDriverCount(const char *name);

inline const char *kernelName(const char *function) {
  for (const Entry *entry = gpuImage->entriesBegin; entry != gpuImage->entriesEnd; entry++)
    if (strstr(entry->name, function))
      return entry->name;
  return nullptr;
}

#pragma omp begin declare target
int constructedValue;
struct Constructed {
  Constructed() { *(volatile int *)&constructedValue = 7; }
} constructed;
#pragma omp end declare target

// Never called. The kernels take the launch environment and then `cell`.
void increment(int *cell) {
#pragma omp target is_device_ptr(cell)
  *cell += 1;
}
void reduce(int *cell) {
#pragma omp target teams distribute parallel for reduction(+ : cell[0 : 1])
  for (int i = 0; i < 10; i++)
    cell[0] += i;
}

constexpr uint64_t kNoEnvironment = ~uint64_t(0);
constexpr uint64_t kDeviceEnvironment[6] = {uint64_t(1) << 32, 0, 1000000000, 0, 0, 8448};
constexpr int kPoisonedInt = int(0xA5A5A5A5);

inline const char *scenario;
inline bool is(const char *name) { return strcmp(scenario, name) == 0; }

template <class Body> void inForkedChild(Body body) {
  if (fork() == 0) {
    body();
    _exit(0);
  }
  int status = -1;
  wait(&status);
  CHECK_EQ(status, 0);
}

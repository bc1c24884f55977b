// Each way of pausing gives the cached memory back, and leaves mapped and allocated data as it is.
//
// REQUIRES: ferry && (host || fake-gpu)
// UNSUPPORTED: checking || (host && sanitizer)
// REASON: It reads the size of the process or a fake driver's counts. Sanitizers and the checker use memory of their own.
//
// RUN: %compile %if cuda %{ -DON_CUDA %}
// RUN: %run %t soft device && %run %t soft host && %run %t soft initial && %run %t soft all
// RUN: %run %t hard device && %run %t hard host && %run %t hard initial && %run %t hard all

#include "Inputs/usage.h"

enum { kInitialDevice = -1 };

// Blocks on a GPU, and MiB on the host.
static long unitsHeld(void) { return TEST_ON_GPU ? blocksOnFakeGpu() : addressSpaceMib(); }

static int pauseAt(const char *place, omp_pause_resource_t kind) {
  if (strcmp(place, "all") == 0)
    return omp_pause_resource_all(kind);
  if (strcmp(place, "host") == 0)
    return omp_pause_resource(kind, omp_get_initial_device());
  return omp_pause_resource(kind, strcmp(place, "initial") == 0 ? kInitialDevice : 0);
}

int main(int argc, char **argv) {
  CHECK_EQ(argc, 3);
  REQUIRE_DEVICE();
  int host = omp_get_initial_device(), mapped = 5, value = 6;
  int *allocated = omp_target_alloc(sizeof value, 0);
  omp_target_memcpy(allocated, &value, sizeof value, 0, 0, 0, host);
#pragma omp target enter data map(to : mapped)
  mapped = value = 0;
  CHECK_TRUE(omp_pause_resource(omp_pause_soft, host + 1) != 0);

  // So little is cached that it would stay for good.
  long before = unitsHeld() + (TEST_ON_GPU ? 0 : 2);
  omp_target_free(omp_target_alloc(6 * MIB, 0), 0);
  CHECK_TRUE(unitsHeld() > before);
  CHECK_EQ(pauseAt(argv[2], strcmp(argv[1], "soft") == 0 ? omp_pause_soft : omp_pause_hard), 0);
  CHECK_TRUE(unitsHeld() <= before);

#pragma omp target exit data map(from : mapped) device(0)
  omp_target_memcpy(&value, allocated, sizeof value, 0, 0, host, 0);
  CHECK_EQ(mapped, 5);
  CHECK_EQ(value, 6);
  omp_target_free(allocated, 0);
}

// A replay has its memory at the recorded addresses. If they cannot be had, a pointer that could
// belong to two blocks still leads to the right data.
// REQUIRES: ferry
// UNSUPPORTED: sanitizer, checking
// REASON: The command is Ferry's, and cannot have a sanitizer preloaded. The checker patterns memory.
// DEFINE: %{ferry} = %run %build/bin/ferry
// RUN: %compile && rm -rf %t.disguised %t.based
// RUN: %{ferry} record --output %t.disguised --kernel disguise -- %t
// RUN: %{ferry} record --output %t.based --kernel throughBase -- %t
// RUN: %{ferry} replay %t.disguised
// RUN: %{ferry} replay %t.based
// RUN: export FAKE_DRIVER_FAIL=%if cuda %{cuMemAddressReserve%} %else %{hsa_amd_vmem_address_reserve%}:1+
// RUN: %{ferry} replay %t.based
// RUN: %if fake-gpu %{ not %{ferry} replay %t.disguised 2>&1 | grep "not be put at the recorded" %}
#include "check.h"

enum { N = 1 << 21, kBlocks = 3 };

static void disguise(long *values) {
#pragma omp target is_device_ptr(values)
  values[0] = ~(long)values;
}

struct Grid {
  long *values;
};

static void throughBase(struct Grid *grid, long first, long *other) {
#pragma omp target is_device_ptr(other)
  grid->values[first] += other[0];
}

int main(void) {
  REQUIRE_DEVICE();
  const int device = omp_get_default_device();
  char *blocks[kBlocks];
  for (int i = 0; i < kBlocks; i++)
    blocks[i] = omp_target_alloc(N * sizeof(long), device);
  char *low = blocks[0], *high = blocks[0];
  for (int i = 1; i < kBlocks; i++) {
    low = blocks[i] < low ? blocks[i] : low;
    high = blocks[i] > high ? blocks[i] : high;
  }
  disguise((long *)low);

  // The section is put in the highest block, so that its index 0 lies inside the lowest.
  static long section[4] = {5};
  const long first = (high - low) / (long)sizeof(long) - N / 2;
  struct Grid grid = {(long *)((uintptr_t)section - first * sizeof(long))};
  CHECK_EQ(omp_target_associate_ptr(section, high, sizeof section, 0, device), 0);
#pragma omp target update to(section)
#pragma omp target data map(grid, grid.values[first : 4])
  throughBase(&grid, first, (long *)low);
#pragma omp target update from(section)
  CHECK_EQ(section[0], 5 + ~(long)low);
}

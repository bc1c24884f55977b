// Other users of a GPU can have nearly all the memory that no mapping needs.
//
// REQUIRES: fake-gpu && ferry
// REASON: It counts the blocks of a fake driver, which has a known size.
//
// RUN: %compile %if cuda %{ -DON_CUDA -L%drivers -lcuda %}
// RUN: env FAKE_DRIVER_MEMORY=1G %run %t

#include "Inputs/usage.h"

static long start;
static long keptBlocks(void) { return blocksOnFakeGpu() - start; }
static void fillCache(void) { REPEAT_UNTIL(keptBlocks() == 1, mapAndUnmap(40 * MIB, 0)); }

static void neverKept(size_t size) {
  for (int round = 0; round < 3; round++) {
    mapAndUnmap(size, 0);
    CHECK_EQ(keptBlocks(), 0);
  }
}

#ifdef ON_CUDA
int cuMemAlloc_v2(void **address, size_t size);
int cuMemFree_v2(void *address);

static void *takeFromDriver(size_t size) {
  void *memory = NULL;
  CHECK_EQ(cuMemAlloc_v2(&memory, size), 0);
  return memory;
}
static void giveBack(void *memory) { CHECK_EQ(cuMemFree_v2(memory), 0); }
#else
static void *takeFromDriver(size_t size) { return omp_target_alloc(size, 0); }
static void giveBack(void *memory) { omp_target_free(memory, 0); }
#endif

int main(void) {
  REQUIRE_DEVICE();
  CHECK_EQ(omp_pause_resource(omp_pause_soft, 0), 0);
  start = blocksOnFakeGpu();

  neverKept(240 * MIB);
  fillCache();
  CHECK_EQ(omp_pause_resource(omp_pause_soft, 0), 0);
  CHECK_EQ(keptBlocks(), 0);

  // With little left, the same block is too much to keep.
  void *theirs = takeFromDriver(850 * MIB);
  start++;
  neverKept(40 * MIB);
  giveBack(theirs);
  start--;

  fillCache();
  SLEEP_UNTIL(keptBlocks() == 0);
  fillCache(); // The driver shuts down while a block waits to be swept.
}

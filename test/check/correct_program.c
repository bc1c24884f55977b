// Patterns that look like mistakes, and are none, get no finding.
// UNSUPPORTED: thread-sanitizer
// REASON: It needs rehearsals, and the checker makes none beside that sanitizer.
// RUN: %compile && env FERRY_CHECK=on %run %t 2>&1 | grep -v "note: th" | FileCheck %s
// CHECK-NOT: ferry:
// CHECK: ferry: check: 0 errors, 0 warnings
#include "check.h"

#include <stdint.h>

enum { N = 3000 };

struct Grid {
  char flag; // Followed by padding.
  double *values;
  FILE *log; // A host pointer that kernels only carry.
};

static void carriesHostPointers(void) {
  static double values[N];
  struct Grid grid = {1, values, stdout};
#pragma omp target map(grid, grid.values[0 : N])
  grid.values[N - 1] = grid.flag;
  CHECK_TRUE(values[N - 1] == 1 && grid.log == stdout);
#if !TEST_ON_GPU // There, passing a pointer cannot be told from following it.
  uintptr_t seen = 0;
  double *unmapped = values;
#pragma omp target map(from : seen)
  seen = (uintptr_t)unmapped;
  CHECK_TRUE(seen == (uintptr_t)values);
#endif
}

static void usesScratchSpace(void) {
  int *scratch = malloc(N * sizeof *scratch), sum = 0;
#pragma omp target data map(alloc : scratch[0 : N])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      scratch[i] = 2;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += scratch[i];
  }
  CHECK_EQ(sum, 2 * N);
  free(scratch);
}

static void updatesInTime(void) {
  int data[N] = {0};
#pragma omp target data map(data)
  for (int step = 1; step <= 20; step++) {
    data[0] = step;
#pragma omp target update to(data[0 : 1])
#pragma omp target map(to : data)
    data[1] += data[0];
  }
  CHECK_EQ(data[1], 210);
}

static void usesOwnMemoryFromThreads(void) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
#pragma omp parallel num_threads(3)
  for (int round = 0; round < 20; round++) {
    int value = round, *own = omp_target_alloc(sizeof value, device);
    omp_target_memcpy(own, &value, sizeof value, 0, 0, device, host);
#pragma omp target is_device_ptr(own)
    ++*own;
    omp_target_memcpy(&value, own, sizeof value, 0, 0, host, device);
    omp_target_free(own, device);
    CHECK_EQ(value, round + 1);
  }
}

static void usesTheDeviceHeap(void) {
  int *onDevice = NULL, value = 0;
#pragma omp target map(from : onDevice)
  *(onDevice = malloc(sizeof *onDevice)) = 5;
#pragma omp target map(from : value)
  {
    value = *onDevice;
    free(onDevice);
  }
  CHECK_EQ(value, 5);
}

static int late[4];
__attribute__((destructor)) static void unmapsLate(void) {
#pragma omp target exit data map(release : late)
}

int main(void) {
  REQUIRE_DEVICE();
#pragma omp target enter data map(to : late)
  carriesHostPointers();
  usesScratchSpace();
  updatesInTime();
  usesOwnMemoryFromThreads();
  usesTheDeviceHeap();
}

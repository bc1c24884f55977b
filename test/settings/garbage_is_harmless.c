// Unusable values in tuning variables are ignored, perhaps with a warning, and
// the program still runs on a device.
//
// RUN: %compile
// RUN: env LIBOMPTARGET_INFO=loud LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=-7 \
// RUN:   LIBOMPTARGET_MAP_FORCE_ATOMIC=perhaps LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS=sometimes \
// RUN:   LIBOMPTARGET_STACK_SIZE=big LIBOMPTARGET_HEAP_SIZE= LIBOMPTARGET_SHARED_MEMORY_SIZE=x \
// RUN:   LIBOMPTARGET_NUM_INITIAL_STREAMS=-1 LIBOMPTARGET_JIT_OPT_LEVEL=99999999999999999999999 \
// RUN:   LIBOMPTARGET_DEBUG=%%s%%n LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT=0 %run %t

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  for (int n = 1; n <= 1 << 20; n *= 32) {
    int *p = calloc(n, sizeof *p);
#pragma omp target map(tofrom : p[0 : n])
    p[n - 1] += n;
    CHECK(p[n - 1] == n, "wrong result for %d elements", n);
    free(p);
  }
}

// Ever new ranges, of ever new sizes, must not make the profiler or its trace grow.
// RUN: %compile -g0 && %run FERRY_PROFILE=on LIBOMPTARGET_PROFILE=/dev/null %t 2>&1 | FileCheck %s
// CHECK: memory_is_bounded.c.tmp+0x{{[0-9a-f]+}} (send, line {{[0-9]+}}) target
// CHECK: Total 300001
// CHECK: Compile with -g
// REQUIRES: host, ferry, fast-paths-on
// UNSUPPORTED: sanitizer, checking
// REASON: it measures the process's memory, and once is enough.
#include "check.h"

#include <sys/resource.h>

static char bytes[1 << 20];

/// Returns the most memory that the process has had, in KiB.
static long send(int first, int last) {
  for (int index = first; index < last; index++) {
#pragma omp target map(to : bytes[index : 64 + index % 500])
    (void)bytes[index];
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(void) {
  REQUIRE_DEVICE();
  long warm = send(0, 140000);
  long grown = send(140000, 300000) - warm;
  CHECK(grown < 2048, "memory grew by %ld KiB", grown);
}

// A bad setting gets one warning that names it, and its default. Values as people type them work.
//
// UNSUPPORTED: checking
// REASON: The checker adds lines to stderr.
// RUN: %compile
// RUN: env LIBOMPTARGET_INFO=loud %run %t 2>&1 | FileCheck %s --check-prefix=BAD
// RUN: env LIBOMPTARGET_INFO=loud %run %t 2>&1 | count 1
// RUN: env 'LIBOMPTARGET_INFO= 0x20 ' LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS=On \
// RUN:   LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=4M %run %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=GOOD --implicit-check-not=warning
// RUN: env LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 %run %t 2>&1 | count 0

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  for (int device = 0; device < omp_get_num_devices(); device++) {
    int x = device;
#pragma omp target map(tofrom : x) device(device)
    x++;
    CHECK_EQ(x, device + 1);
  }
}

// BAD: ferry: warning: {{.*}}LIBOMPTARGET_INFO{{.*}}loud
// GOOD: Copying data from host to device

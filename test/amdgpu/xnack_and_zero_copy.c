// xnack decides which images run, and whether kernels can use the host's memory in place.
//
// REQUIRES: amdgpu && fake-gpu && ferry
// REASON: it switches the fake GPU between xnack modes, and into an APU
//
// RUN: %compile
// RUN: %run %t | FileCheck %s --check-prefix=COPIED
// RUN: env HSA_XNACK=1 %run %t | FileCheck %s --check-prefix=COPIED
// RUN: env FAKE_DRIVER_APU=1 OMPX_APU_MAPS=1 HSA_XNACK=0 %run %t | FileCheck %s --check-prefix=COPIED
// RUN: env HSA_XNACK=1 FAKE_DRIVER_APU=1 %run %t | FileCheck %s --check-prefix=IN-PLACE
// RUN: env HSA_XNACK=1 OMPX_APU_MAPS=1 %run %t | FileCheck %s --check-prefix=IN-PLACE
//
// RUN: %cc-amdgpu-only -DUNIFIED -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx90a:xnack+ %s -o %t.on
// RUN: not --crash %run %t.on 2>&1 | FileCheck %s --check-prefix=REFUSED
// RUN: %compile -DUNIFIED
// RUN: env HSA_XNACK=1 %run %t | FileCheck %s --check-prefix=IN-PLACE
//
// COPIED: copied
// IN-PLACE: in place
// REFUSED: No images found compatible

#include "check.h"

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

#pragma omp begin declare target
int step = 1;
#pragma omp end declare target

int main(void) {
  REQUIRE_DEVICE();
  int values[100] = {5};
  uintptr_t seen = 0;
  step = 2;
#pragma omp target update to(step)
#pragma omp target map(tofrom : values) map(from : seen)
  {
    values[0] += step;
    seen = (uintptr_t)values;
  }
  CHECK_EQ(values[0], 7);
  puts(seen == (uintptr_t)values ? "in place" : "copied");
}

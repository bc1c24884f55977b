// A program can turn the trace on and off and print the mapping table, and LIBOMPTARGET_DEBUG logs
// in an ordinary build. With nothing asked for, the runtime says nothing.
//
// UNSUPPORTED: checking
// REASON: The checker adds lines to stderr.
// RUN: %compile
// RUN: %run %t 2>&1 | count 0
// RUN: %run %t ask 2>&1 | FileCheck %s --implicit-check-not=quiet
// RUN: env LIBOMPTARGET_DEBUG=1 %run %t 2>&1 | FileCheck %s --check-prefix=DEBUG

#include "check.h"

void __tgt_set_info_flag(uint32_t bits);
void ompx_dump_mapping_tables(void);

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  int quiet[2] = {0}, traced[3] = {0}, ask = argc > 1;
#pragma omp target enter data map(to : quiet)
  __tgt_set_info_flag(ask ? 8 : 0);
#pragma omp target enter data map(to : traced)
  __tgt_set_info_flag(0);
#pragma omp target exit data map(release : quiet)
  if (ask)
    ompx_dump_mapping_tables();
}

// CHECK: info: Creating new map entry with {{.*}} Size=12, DynRefCount=1, HoldRefCount=0, Name=traced
// CHECK: Host Ptr Target Ptr Size (B) DynRefCount HoldRefCount Declaration
// CHECK: 12 1 0 traced at on_demand.c:[[#@LINE-12]]

// DEBUG: ferry: debug:

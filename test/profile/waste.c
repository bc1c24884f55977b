// The table's counts, each kind of waste with its remedy, and the look-alikes that are not waste.
// RUN: %compile
// RUN: %run FERRY_PROFILE=on %t waste 2>&1 | FileCheck %s --check-prefix=WASTE
// A saved profile keeps all of it.
// RUN: %run FERRY_PROFILE_JSON=%t.json %t waste
// RUN: %if !kit %{ %build/bin/ferry report %t.json | FileCheck %s --check-prefix=WASTE %}
// RUN: %run FERRY_PROFILE=on %t needed 2>&1 | FileCheck %s --check-prefix=NEEDED
// RUN: %run FERRY_PROFILE=on %t sampled 2>&1 | FileCheck %s --check-prefix=SAMPLED
// REQUIRES: ferry
// UNSUPPORTED: checking
// REASON: the profiler is Ferry's own, and looks for no waste beside the checker.
#include "check.h"

#include <string.h>

enum { kCount = 1024, kSteps = 20 };
static int table[kCount], state[kCount], input[kCount], scratch[kCount], kept[kCount];

static void waste(void) {
  for (int step = 0; step < 1000; step++) {
// WASTE-DAG: waste.c:[[#@LINE+5]] target 1000 {{[0-9.]+ .?s}} 3.9 MiB {{[0-9.]+ .?s}} - - 1000
// WASTE-DAG: to win at waste.c:[[#@LINE+4]]: unchanged data sent again
// WASTE-DAG: 'table': 999 of 1000 times, 3.9 MiB{{$}}
// WASTE-DAG: fix: put 'target data map(to: table)' around the loop
// WASTE-DAG: Total 1061
#pragma omp target map(to : table)
    (void)table[0];
  }
  for (int step = 0; step < kSteps; step++) {
// WASTE-DAG: to win at waste.c:[[#@LINE+3]]: round trip
// WASTE-DAG: 'state': 19 of 20 times
// WASTE-DAG: fix: put 'target data map(tofrom: state)' around the loop
#pragma omp target map(tofrom : state)
    state[5]++;
    input[0]++;
// WASTE-DAG: to win at waste.c:[[#@LINE+3]]: unchanged data copied back
// WASTE-DAG: 'input': 20 of 20 times
// WASTE-DAG: fix: use 'map(to: input)' if the kernel only reads the data
#pragma omp target map(tofrom : input)
    (void)input[0];
// WASTE-DAG: to win at waste.c:[[#@LINE+2]]: allocation churn
// WASTE-DAG: fix: put 'target data map(alloc: scratch)' around the loop
#pragma omp target map(alloc : scratch)
    scratch[0] = 1;
    // WASTE-DAG: fix: call omp_target_alloc once before the loop
    omp_target_free(omp_target_alloc(512, omp_get_default_device()), omp_get_default_device());
  }
#pragma omp target data map(to : kept)
  for (int step = 0; step < kSteps; step++) {
// WASTE-DAG: fix: keep the data mapped, and run 'target update to(kept)' only after
#pragma omp target update to(kept)
  }
}

// NEEDED: Total 101
// NEEDED-NEXT: ferry: waste: none found
static void needed(void) {
  for (int step = 0; step < 10; step++) {
    table[77]++; // Between the words that a glance reads.
#pragma omp target map(to : table)
    (void)table[0];
    // The host sends the same zeros each time, but the kernel has overwritten them.
#pragma omp target map(to : scratch)
    ((volatile int *)scratch)[77] = 1;
    // Likewise, though here a mapping that copies nothing comes in between.
#pragma omp target map(to : input)
    (void)input[0];
#pragma omp target map(alloc : input)
    ((volatile int *)input)[77] = 1;
  }
#pragma omp target data map(to : kept)
  for (int step = 0; step < kSteps; step++) {
#pragma omp target
    kept[77]++;
#pragma omp target update to(kept)
  }
  // Threads that have ended by the time of the report count too.
#pragma omp parallel for num_threads(4)
  for (int step = 0; step < 40; step++) {
#pragma omp target
    ;
  }
}

// Past the allowance only some copies are compared. One element changes from the middle on.
// SAMPLED: 'large': {{[1-4][0-9][0-9]}} of 1000 times, {{.*}} (estimated; {{[0-9]+}} were compared
static void sampled(void) {
  static char large[1 << 19];
  for (int step = 0; step < 1000; step++) {
    large[77] += step >= 500;
#pragma omp target map(to : large)
    (void)large[0];
  }
}

int main(int count, char **words) {
  REQUIRE_DEVICE();
  if (!strcmp(words[count - 1], "waste"))
    waste();
  else if (!strcmp(words[count - 1], "needed"))
    needed();
  else
    sampled();
}

// Recorded launches are replayed and verified once the program is gone.
// REQUIRES: ferry
// UNSUPPORTED: sanitizer, checking
// REASON: The command is Ferry's, and cannot have a sanitizer preloaded. The checker patterns memory.
// DEFINE: %{ferry} = %run %build/bin/ferry
// RUN: %compile %if amdgpu %{ -DEXPORTED %} && cp %t %t.copy && rm -rf %t.all %t.one %t.llvm
// RUN: %{ferry} record --output %t.all -- %t.copy
// RUN: env PMI_RANK=2 %{ferry} record --output %t.one --kernel walk --launch 2 -- %t.copy
// RUN: env LIBOMPTARGET_RECORD=1 LIBOMPTARGET_RECORD_DIR=%t.llvm FERRY_RECORD_KERNEL=total %run %t.copy
// RUN: rm %t.copy
// RUN: %{ferry} replay %t.all | FileCheck %s --check-prefix=ALL
// ALL: 4 of 4 agree
// RUN: %{ferry} replay %t.one | FileCheck %s --check-prefix=ONE
// ONE: replay.c:{{[0-9]+}}, rank 2 agrees 2
// ONE-NEXT: 1 of 1 agree
//
// The sum is exact, so it survives another geometry.
// RUN: %{ferry} replay %t.llvm --teams 3 --threads 1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: agrees 1 3 x
//
// RUN: %python %S/Inputs/alter.py %t.llvm results
// RUN: not %{ferry} replay %t.llvm 2>&1 | grep "differs: byte .* of 'sum'"
// RUN: not %{ferry} replay %t.llvm --tolerance 1e-9
// RUN: %{ferry} replay %t.llvm --tolerance 1e-3 2>&1 | grep "agree only as 8-byte .*: 'sum'"
// RUN: %python %S/Inputs/alter.py %t.llvm piece
// RUN: not %{ferry} replay %t.llvm --tolerance 1e-3 2>&1 | grep "has been altered"
// RUN: %python %S/Inputs/alter.py %t.llvm version
// RUN: not %{ferry} replay %t.llvm 2>&1 | grep "the record has version 2"
// RUN: %python %S/Inputs/alter.py %t.llvm length
// RUN: not %{ferry} replay %t.llvm 2>&1 | grep "truncated or damaged"
// RUN: not %{ferry} replay %S 2>&1 | grep "is not a folder of 'ferry record'"
#include "check.h"

enum { N = 600, kLinks = 20 };

#pragma omp declare target
long weight = 1;
#ifndef EXPORTED // HSA gives no address for a static variable.
static
#endif
    long calls;
#pragma omp end declare target

struct Link {
  long value;
  struct Link *next;
};

static void walk(struct Link *first) {
#pragma omp target
  for (struct Link *link = first; link; link = link->next)
    link->value = link->value * weight + ++calls;
}

static double total(const double *values) {
  double sum = 1 << 30;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : values[0 : N])
  for (int i = 0; i < N; i++)
    sum += values[i];
  return sum;
}

int main(void) {
  REQUIRE_DEVICE();
  struct Link *first = NULL;
  for (int i = 0; i < kLinks; i++) {
    struct Link *link = malloc(sizeof *link);
    *link = (struct Link){i, first};
#pragma omp target enter data map(to : link[0 : 1], link->next[0 : first ? 1 : 0])
    first = link;
  }
  weight = 3;
#pragma omp target update to(weight)
  walk(first);
  walk(first);

  double *values = malloc(N * sizeof *values);
  for (int i = 0; i < N; i++)
    values[i] = i;
  CHECK_EQ(total(values), (1 << 30) + N * (N - 1) / 2);

  // Only an attached pointer, whose index 0 lies before its section, leads to the data.
  struct {
    double *values;
  } grid = {values};
#pragma omp target data map(grid, grid.values[400 : 100])
  {
#pragma omp target teams distribute parallel for nowait
    for (int i = 400; i < 500; i++)
      grid.values[i] *= 2;
#pragma omp taskwait
  }
  CHECK_EQ(values[450], 900);
  free(values);
}

// LIBOMPTARGET_INFO keeps LLVM's bits and line formats. With addresses masked, each bit gives the
// lines that LLVM's runtime gives for the same program, in any order. Under bits 2 and 4 LLVM also
// traces its internal lookups and unused devices, so there ours need only be among LLVM's.
//
// REQUIRES: host
// UNSUPPORTED: checking, clang-19, clang-23
// REASON: LLVM's runtime is the reference, and it numbers GPUs differently. The checker adds lines to stderr.
// REASON: LLVM 22's runtime cannot run clang 23's programs, and clang 19's load LLVM 19's.
//
// DEFINE: %{bits} = 0
// DEFINE: %{masked} = sed -E 's/0x[0-9a-f]{16}/ADDRESS/g' | sort
// DEFINE: %{trace} = env LIBOMPTARGET_INFO=%{bits} %run %t 2>&1 | %{masked} > %t.ferry && \
// DEFINE:   env LIBOMPTARGET_INFO=%{bits} %run-on-llvm %t 2>&1 | %{masked} > %t.llvm
// DEFINE: %{same} = %{trace} && diff -u %t.llvm %t.ferry
// DEFINE: %{among} = %{trace} && not grep -vxFf %t.llvm %t.ferry
//
// RUN: %compile
// RUN: %{same} && not grep . %t.ferry
// REDEFINE: %{bits} = 1
// RUN: %{same} && grep -q 'Entering OpenMP kernel' %t.ferry
// REDEFINE: %{bits} = 2
// RUN: %{among} && FileCheck %s --check-prefix=EXISTS < %t.ferry
// REDEFINE: %{bits} = 4
// RUN: %{among} && FileCheck %s --check-prefix=TABLE < %t.ferry
// REDEFINE: %{bits} = 8
// RUN: %{same} && grep -q 'Removing map entry' %t.ferry
// REDEFINE: %{bits} = 16
// RUN: %{same} && grep -q 'Launching kernel' %t.ferry
// REDEFINE: %{bits} = 64
// RUN: %{same} && grep -q 'valid device counterpart' %t.ferry
//
// A copy is named after its own clause, where LLVM names the mapping, or something else entirely.
// REDEFINE: %{masked} = sed -E 's/0x[0-9a-f]{16}/ADDRESS/g; /Copying/s/Name=.+/Name=/' | sort
// REDEFINE: %{bits} = 32
// RUN: %{same} && grep -q 'Copying data' %t.ferry
// REDEFINE: %{bits} = -1
// RUN: %{among} && FileCheck %s --check-prefixes=EXISTS,TABLE < %t.ferry
//
// EXISTS-DAG: Mapping exists (implicit) with {{.*}} DynRefCount=2 (incremented), {{.*}} Name=kept
// EXISTS-DAG: DynRefCount=1 (decremented)
// EXISTS-DAG: DynRefCount=0 (decremented, delayed deletion)
// EXISTS-DAG: DynRefCount=0 (reset, delayed deletion)
// TABLE-DAG: pointer mappings after block at line_formats.c:
// TABLE-DAG: ADDRESS ADDRESS 8 INF 0 global at
// TABLE-DAG: ADDRESS ADDRESS 16 2 0 kept at line_formats.c:

#include "check.h"

int global[2];
#pragma omp declare target enter(global)

int main(void) {
  int kept[4] = {1}, result[2], copied[3] = {2}, scalar = 3, onHost = 1, *unmapped = &scalar;
#pragma omp target enter data map(to : kept)
#pragma omp target map(from : result, onHost) firstprivate(copied)
  {
    result[0] = kept[0] + copied[0] + scalar + !unmapped;
    onHost = omp_is_initial_device();
  }
#pragma omp target update to(global)
#pragma omp target enter data map(to : unmapped[0 : 0])
#pragma omp target data map(always, tofrom : kept[1 : 2])
  {
  }
#pragma omp target exit data map(delete : kept)
  CHECK_TRUE(!onHost && result[0] == 6);
}

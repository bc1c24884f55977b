// A trace has a track for each queue and arrows to the work, deferred work still overlaps, and the
// traces of two ranks merge. A vendor's profiler gets a range for each construct.
// RUN: %compile && rm -f %t.*json
// RUN: %run PMI_RANK=0 PMI_SIZE=2 LIBOMPTARGET_PROFILE=%t.json %t
// RUN: %run PMI_RANK=1 PMI_SIZE=2 LIBOMPTARGET_PROFILE=%t.json FERRY_PROFILE=on %t 2>&1 | FileCheck %s
// RUN: %build/bin/ferry report %t.rank0.json %t.rank1.json --trace %t.all.json
// RUN: %python %S/Inputs/read_timeline.py %t.all.json
// RUN: not %build/bin/ferry report --trace %t.all.json %s 2>&1 | grep "it is not a trace"
// RUN: %cc-plain -shared -fPIC %S/Inputs/vendor_tool.c -o %t.so
// RUN: %run NVTX_INJECTION64_PATH=%t.so %t | FileCheck %s --check-prefix=RANGES
// RUN: mkdir -p %t.rocm && cp %t.so %t.rocm/librocprofiler-sdk-roctx.so
// RUN: %run ROCP_TOOL_LIBRARIES=%t.rocm/tool.so %t | FileCheck %s --check-prefix=RANGES
// REQUIRES: ferry, host
// UNSUPPORTED: checking
// REASON: The kernels meet through the host's memory, and the checker runs one after the other.
#include "check.h"

int main(void) {
  int values[100] = {0}, arrived = 0;
  long meeting = (long)&arrived;
  // CHECK: Teams Threads Bandwidth
  // CHECK-DAG: timeline.c:[[@LINE+3]] target {{.*}} 3 1 {{[0-9.]+}} GB/s
  // RANGES: push target timeline.c:[[@LINE+2]]
  // RANGES-NEXT: pop
#pragma omp target teams num_teams(3) thread_limit(1) map(values)
  values[omp_get_team_num()] = 1;
  for (int each = 0; each < 2; each++) {
#pragma omp target nowait
    for (int seen = __atomic_add_fetch((int *)meeting, 1, __ATOMIC_SEQ_CST); seen != 2;)
      seen = __atomic_load_n((int *)meeting, __ATOMIC_SEQ_CST);
  }
#pragma omp taskwait
}

// A GPU follows OpenMP's variables that name it.
// REQUIRES: gpu, ferry
// REASON: host/controls_are_per_device.c has the CPU devices, and LLVM ignores these variables.
// DEFINE: %{launch} = env LIBOMPTARGET_INFO=16 OMP_NUM_TEAMS=9 OMP_NUM_THREADS=2
// RUN: %compile
// RUN: %{launch} OMP_NUM_TEAMS_DEV_0=3 OMP_NUM_TEAMS_DEV=5 OMP_TEAMS_THREAD_LIMIT_ALL=64 \
// RUN:   %run %t 2>&1 | FileCheck %s -DTEAMS=3 -DTHREADS=64
// RUN: %{launch} OMP_NUM_TEAMS_DEV_7=3 OMP_NUM_TEAMS_DEV=5 OMP_NUM_THREADS_DEV=96 \
// RUN:   %run %t 2>&1 | FileCheck %s -DTEAMS=5 -DTHREADS=96
// RUN: %{launch} OMP_THREAD_LIMIT_DEV_0=64 %run %t 2>&1 | FileCheck %s -DTEAMS=9 -DTHREADS=64
// CHECK: with {{\[}}[[TEAMS]],1,1] blocks and {{\[}}[[THREADS]],1,1] threads in SPMD mode
#include "check.h"

enum { kTrips = 1 << 20 };
static char ran[kTrips];

int main(void) {
#pragma omp target teams distribute parallel for map(ran)
  for (int i = 0; i < kTrips; i++)
    ran[i]++;
  for (int i = 0; i < kTrips; i++)
    CHECK_EQ(ran[i], 1);
}

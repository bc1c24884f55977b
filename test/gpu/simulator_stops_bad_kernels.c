// A kernel that would hang a GPU is reported, and one that would fault there faults.
//
// REQUIRES: fake-gpu && ferry && !sanitizer
// REASON: It tests the simulator, with mistakes that a sanitizer would stop first.
//
// RUN: %compile
// DEFINE: %{stops} = not --crash %run FAKE_DRIVER_PATIENCE=1 LIBOMPTARGET_SHARED_MEMORY_SIZE=64 %t
// RUN: %{stops} divergent 2>&1 | grep 'divergent barrier: the lanes of warp 0'
// RUN: %{stops} spin 2>&1 | grep 'deadlock: for 1 s its threads have only read memory'
// RUN: %if cuda %{ %{stops} barriers 2>&1 | grep 'deadlock: of 64 threads, 32 at barrier 1, 32 at barrier 2' %}
// RUN: %if cuda %{ %{stops} lanes 2>&1 | grep 'deadlock: .* waiting for lanes of their warp' %}
// RUN: %if cuda %{ %{stops} assertion 2>&1 | FileCheck %s %}
// RUN: %{stops} overrun 2>&1 | grep 'wrote past the end of the shared memory'
// RUN: %{stops} trap 2>&1 | grep -E 'trapped|LAUNCH_FAILED'
// RUN: %{stops} recursion 2>&1 | grep -E 'memory (access )?fault|ILLEGAL_ADDRESS'
// CHECK: here.c:12: main: Assertion `false` failed.
// CHECK: CUDA_ERROR_ASSERT
#include "check.h"

enum Mistake { Divergent, Spin, Barriers, Lanes, Assertion, Overrun, Trap, Recursion };
static const char *const kNames[] = {"divergent", "spin",    "barriers", "lanes",
                                     "assertion", "overrun", "trap",     "recursion"};

#pragma omp begin declare target
void *llvm_omp_target_dynamic_shared_alloc(void);
void __assertfail(const char *, const char *, unsigned, const char *, size_t);
volatile int cell;

__attribute__((noinline, optnone)) static int descend(int depth) {
  return depth < 0 ? 0 : descend(depth + 1) + 1;
}

__attribute__((noinline)) static void meetAll(void) {
#ifdef __NVPTX__
  __syncthreads();
#elif defined(__AMDGCN__)
  __builtin_amdgcn_s_barrier();
#endif
}

static void make(enum Mistake mistake, int thread) {
  if (mistake == Divergent && thread % 2) {
    meetAll();
    cell = 1;
  }
  meetAll();
  while (mistake == Spin && !cell) {
  }
#ifdef __NVPTX__
  if (mistake == Barriers)
    __nvvm_barrier_sync(1 + thread / 32);
  if (mistake == Lanes && thread % 2)
    __nvvm_bar_warp_sync(~0u);
  if (mistake == Assertion)
    __assertfail("false", "here.c", 12, "main", 1);
#endif
#if defined(__NVPTX__) || defined(__AMDGCN__)
  if (mistake == Overrun)
    ((char *)llvm_omp_target_dynamic_shared_alloc())[64] = 1;
#endif
  if (mistake == Trap)
    __builtin_trap();
  if (mistake == Recursion)
    cell = descend(thread);
  meetAll();
}
#pragma omp end declare target

int main(int count, char **arguments) {
  CHECK_EQ(count, 2);
  int mistake = 0;
  while (strcmp(kNames[mistake], arguments[1]) != 0)
    mistake++;
#pragma omp target parallel num_threads(64)
  make(mistake, omp_get_thread_num());
}

// Whichever threads run a kernel, it has the launching thread's stack size and floating-point
// environment, and that thread keeps its affinity. One that only copies stays unknown to libomp.
// REQUIRES: host
// REASON: only a CPU device runs kernels on the process's threads.
// UNSUPPORTED: sanitizer
// REASON: sanitizers do not follow a thread to another stack.
// RUN: %compile -lm -Xoffload-linker -lm -ffp-model=strict && env OMP_NUM_THREADS=3 %run %t
// RUN: env OMP_NUM_THREADS=3 OMP_PROC_BIND=close %run %t
#define _GNU_SOURCE
#include "check.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum { kScratch = 12 << 20 };
uint64_t __kmpc_get_taskid(void);

#pragma omp begin declare target
__attribute__((noinline)) static int useDeepStack(void) {
  volatile char scratch[kScratch];
  for (long at = kScratch - 1; at >= 0; at -= 4096)
    scratch[at] = 1;
  usleep(500);
  return scratch[kScratch - 1];
}
#pragma omp end declare target

__attribute__((noinline)) static void checkStack(void) {
  int sum = 0;
#pragma omp target teams distribute reduction(+ : sum)
  for (int i = 0; i < 64; i++)
    sum += useDeepStack();
#pragma omp target parallel map(sum)
#pragma omp masked
  sum += useDeepStack();
  CHECK_EQ(sum, 65);
}

// Out of line, as a function with a `parallel` calls libomp as soon as it starts.
__attribute__((noinline)) static void checkStackInHostParallel(void) {
#pragma omp parallel num_threads(2)
#pragma omp masked
  checkStack();
}

__attribute__((noinline)) static void checkFloatingPoint(int rounding) {
  fesetround(rounding);
  feclearexcept(FE_ALL_EXCEPT);
  int wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int i = 0; i < 24; i++) {
    usleep(500);
    wrong += fegetround() != rounding;
    if (i == 23)
      feraiseexcept(FE_DIVBYZERO);
  }
#pragma omp target parallel reduction(+ : wrong)
  {
    wrong += fegetround() != rounding;
#pragma omp masked
    {
      wrong += !fetestexcept(FE_DIVBYZERO);
      feraiseexcept(FE_INVALID);
    }
  }
  CHECK_EQ(wrong, 0);
  CHECK_EQ(fetestexcept(FE_DIVBYZERO | FE_INVALID), FE_DIVBYZERO | FE_INVALID);
  CHECK_EQ(fegetround(), rounding);
  fesetround(FE_TONEAREST);
}

static cpu_set_t affinity(void) {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  return set;
}

static void checkAffinityIs(cpu_set_t expected) {
  cpu_set_t now = affinity();
  CHECK(CPU_EQUAL(&now, &expected), "the thread's affinity has changed");
}

static void copyLargeBlock(void) {
  enum { kSize = 9 << 20 };
  char *bytes = calloc(kSize, 1);
  bytes[kSize - 1] = 3;
#pragma omp target enter data map(to : bytes[ : kSize])
  bytes[kSize - 1] = 0;
#pragma omp target exit data map(from : bytes[ : kSize])
  CHECK_EQ(bytes[kSize - 1], 3);
  free(bytes);
}

static void *pinAndLaunch(void *processor) {
  cpu_set_t pinned = {0};
  CPU_SET((intptr_t)processor, &pinned);
  sched_setaffinity(0, sizeof pinned, &pinned);
  copyLargeBlock();
  CHECK(__kmpc_get_taskid() == 0, "a copy made the thread one of libomp's");
  checkStack();
  checkFloatingPoint(FE_DOWNWARD);
  checkAffinityIs(pinned);
  checkStackInHostParallel();
  return NULL;
}

int main(void) {
  const cpu_set_t all = affinity();
  REQUIRE_DEVICE();
  copyLargeBlock();
  checkAffinityIs(all);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 20);
  pthread_t thread;
  pthread_create(&thread, &attributes, pinAndLaunch, (void *)(intptr_t)sched_getcpu());
  pthread_join(thread, NULL);
  CHECK_EQ(omp_get_num_procs(), CPU_COUNT(&all));

  checkFloatingPoint(FE_UPWARD);
#pragma omp parallel num_threads(2)
  checkFloatingPoint(omp_get_thread_num() == 0 ? FE_TOWARDZERO : FE_UPWARD);

  struct rlimit stack;
  getrlimit(RLIMIT_STACK, &stack);
  stack.rlim_cur = stack.rlim_max;
  if (stack.rlim_max > 2 * kScratch && setrlimit(RLIMIT_STACK, &stack) == 0)
    checkStack();
}

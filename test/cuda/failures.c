// Whatever goes wrong on the GPU, the program ends with the cause. It never hangs, gives a wrong
// result, or runs the region again on the host.
//
// REQUIRES: cuda && fake-gpu && ferry
// REASON: The failures are injected into the fake CUDA driver.
//
// RUN: %compile
// RUN: env OMP_TARGET_OFFLOAD=default not --crash %run %t fault 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAULT --implicit-check-not=survived
// RUN: not --crash %run %t fault-nowait 2>&1 | FileCheck %s --check-prefix=NOWAIT
// RUN: env FAKE_DRIVER_FAIL=cuLaunchKernel=701 not --crash %run %t sum 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LAUNCH
// RUN: env FAKE_DRIVER_FAIL=cuModuleLoadDataEx=200 not --crash %run %t sum 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LOAD
// RUN: env FAKE_DRIVER_FAIL=cuLaunchKernel:1=2 %run %t sum
// RUN: env FAKE_DRIVER_MEMORY=64M not --crash %run %t memory 2>&1 | FileCheck %s --check-prefix=MEMORY
// RUN: %run %t each-call

#include "check.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void fault(void) {
  int *nowhere = (int *)8;
  // FAULT: CUDA device 0 (Fake NVIDIA GPU (sm_90)) faulted: CUDA_ERROR_ILLEGAL_ADDRESS
  // FAULT: kernel in flight: __omp_offloading_{{.*}}_fault_l[[#@LINE+1]], at failures.c:[[#@LINE+1]]:1
#pragma omp target is_device_ptr(nowhere)
  if (!omp_is_initial_device())
    *nowhere = 1;
  fputs("survived\n", stderr);
}

static void faultWithoutWaiting(void) {
  int *nowhere = (int *)8;
  // NOWAIT: kernel in flight: {{.*}}, at failures.c:[[#@LINE+1]]:1
#pragma omp target is_device_ptr(nowhere) nowait
  *nowhere = 1;
#pragma omp taskwait
}

// LAUNCH: cuLaunchKernel failed with CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
// LAUNCH: while launching kernel '__omp_offloading_{{.*}}_sum_l
// LOAD: cuModuleLoadDataEx failed with CUDA_ERROR_INVALID_IMAGE
// LOAD: while loading the sm_90 image on CUDA device 0
static void sum(void) {
  static int values[100000];
  long total = 0;
  for (int i = 0; i < 100000; i++)
    values[i] = 3;
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : values)
  for (int i = 0; i < 100000; i++)
    total += values[i];
  CHECK_EQ(total, 300000);
}

static void runOutOfMemory(void) {
  enum { kMebibyte = 1 << 20 };
  char *held = calloc(40, kMebibyte), *wanted = calloc(56, kMebibyte);
  // The second allocation fits only once the first has left the cache.
  omp_target_free(omp_target_alloc(12 * kMebibyte, 0), 0);
  void *large = omp_target_alloc(56 * kMebibyte, 0);
  CHECK_TRUE(large);
  CHECK_TRUE(!omp_target_alloc(56 * kMebibyte, 0));
  omp_target_free(large, 0);
  sum();
  // MEMORY: still usable
  // MEMORY-DAG: out of memory
  // MEMORY-DAG: wanted[0:56 * kMebibyte]
  // MEMORY-DAG: held[0:40 * kMebibyte]
  fputs("still usable\n", stderr);
#pragma omp target enter data map(alloc : held[0 : 40 * kMebibyte])
#pragma omp target enter data map(alloc : wanted[0 : 56 * kMebibyte])
}

// Fails the first driver call, then the second, and so on until the program makes no more.
static void failEachCall(char *program) {
  for (int call = 1;; call++) {
    char command[4096], output[8192];
    snprintf(command, sizeof command, "FAKE_DRIVER_FAIL=any:%d exec '%s' sum 2>&1", call, program);
    FILE *child = popen(command, "r");
    output[fread(output, 1, sizeof output - 1, child)] = 0;
    int status = pclose(child);
    int saidWhy = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && strstr(output, "CUDA") &&
                  !strstr(output, "violation");
    CHECK(status == 0 || saidWhy, "call %d: status %#x\n%s", call, status, output);
    if (!strstr(output, "injected")) {
      CHECK(call > 40, "the driver was called only %d times", call);
      return;
    }
  }
}

int main(int count, char **arguments) {
  const char *scenario = arguments[1];
  if (!strcmp(scenario, "fault"))
    fault();
  else if (!strcmp(scenario, "fault-nowait"))
    faultWithoutWaiting();
  else if (!strcmp(scenario, "sum"))
    sum();
  else if (!strcmp(scenario, "memory"))
    runOutOfMemory();
  else
    failEachCall(arguments[0]);
}

// Whichever call of the HSA runtime fails, the program gets the right result or says what happened.
// Without a runtime or a GPU there are no AMD devices, and the log says why.
//
// REQUIRES: amdgpu && fake-gpu && ferry
// REASON: the failures are injected into the fake HSA runtime
//
// RUN: %compile %with-cpu && %run %t each-call
// RUN: env FAKE_DRIVER_FAIL=hsa_executable_freeze not --crash %run %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LOAD
//
// DEFINE: %{logging} = env LIBOMPTARGET_DEBUG=1 %run
// RUN: env FAKE_DRIVER_DEVICES=0 %{logging} %t 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: mkdir -p %t.empty && touch %t.empty/libhsa-runtime64.so.1
// RUN: %{logging} LD_LIBRARY_PATH=%lib:%t.empty %t 2>&1 | FileCheck %s --check-prefix=BROKEN
//
// LOAD: hsa_executable_freeze failed
// LOAD: while loading the gfx90a image on AMDGPU device 0
// NONE: found 0 AMD GPUs: the HSA runtime found no AMD GPU
// BROKEN: found 0 AMD GPUs: libhsa-runtime64.so.1 cannot be loaded

#include "check.h"

#include <signal.h>
#include <sys/wait.h>

static void failEachCall(const char *program) {
  for (int call = 1;; call++) {
    char command[4096], output[8192];
    snprintf(command, sizeof command, "FAKE_DRIVER_FAIL=any:%d exec '%s' 2>&1", call, program);
    FILE *child = popen(command, "r");
    output[fread(output, 1, sizeof output - 1, child)] = 0;
    int status = pclose(child);
    int saidWhy = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
                  strstr(output, " failed: ") && !strstr(output, "violation");
    CHECK(status == 0 || saidWhy, "call %d: status %#x\n%s", call, status, output);
    if (!strstr(output, "injected")) {
      CHECK(call > 60, "the runtime was called only %d times", call);
      return;
    }
  }
}

int main(int count, char **arguments) {
  if (count > 1) {
    REQUIRE_DEVICE();
    failEachCall(arguments[0]);
    return 0;
  }
  static int values[100000];
  long total = 0;
  for (int i = 0; i < 100000; i++)
    values[i] = 3;
#pragma omp target teams distribute parallel for reduction(+ : total) map(to : values)
  for (int i = 0; i < 100000; i += 500)
    total += values[i];
  CHECK_EQ(total, 600);
}

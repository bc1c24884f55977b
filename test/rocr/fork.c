// A child forked before the first construct has the GPUs too. One forked later is refused them
// without reaching the runtime, exits cleanly, and leaves the parent's GPUs working.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
// XFAIL: llvm
// REASON: LLVM starts AMD's runtime before main, so no child can use a GPU.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr %t first
// RUN: %on-rocr %t later 2>&1 | FileCheck %s
//
// CHECK: cannot be used in a forked child

#include "Inputs/rocr.h"

#include <sys/wait.h>
#include <unistd.h>

static int statusOfChild(bool usesGpu) {
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    if (usesGpu)
      useGpu(gpuCount() - 1);
    exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

int main(int count, char **arguments) {
  if (strcmp(arguments[1], "first") == 0) {
    CHECK_EQ(statusOfChild(true), 0);
  } else {
    useGpu(0);
    CHECK_EQ(statusOfChild(false), 0);
    CHECK_EQ(WTERMSIG(statusOfChild(true)), SIGABRT);
  }
  useGpu(0);
}

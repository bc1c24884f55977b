// The hardware limits the stack of a wavefront, so a thread's limit depends on the wave size. A
// larger setting is lowered to it, and the runtime then finds the memory.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr --machines=mi250,mi300a,mi300x env LIBOMPTARGET_STACK_SIZE=131056 %t
// RUN: %on-rocr --machines=radeon env LIBOMPTARGET_STACK_SIZE=200000 %t
//
// LLVM asks for more than the limit, which the runtime refuses.
// RUN: %if ferry %{ %on-rocr --machines=mi250,mi300x,radeon env LIBOMPTARGET_STACK_SIZE=999999 %t %}

#include "Inputs/rocr.h"

#pragma omp begin declare target
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
#pragma omp end declare target

static uint32_t stackBytes;

static Progress noteStack(const Launch *launch) {
  stackBytes = launch->packet->private_segment_size;
  return kFakeKfdFinished;
}

int main(void) {
  long wanted = atol(getenv("LIBOMPTARGET_STACK_SIZE"));
  long limit = machineHas("radeon") ? 262112 : 131056;
  fakeKfdSetKernel(noteStack);
  for (int round = 0; round < 2; round++) { // A large stack is given back after each kernel.
    int result = 12;
    stackBytes = 0;
#pragma omp target map(tofrom : result)
    result = fibonacci(result);
    CHECK_EQ(stackBytes, wanted < limit ? wanted : limit);
  }
}

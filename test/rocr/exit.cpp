// Exit handlers, static objects and destructor functions can use a GPU, even one that nothing has
// used before. Before version 6.3 the runtime has static objects from its own constructors, without
// which it hangs.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
// XFAIL: llvm
// REASON: LLVM has shut down before the destructor function, and crashes in it.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr %t | FileCheck %s
//
// CHECK:      main
// CHECK-NEXT: exit handler
// CHECK-NEXT: static object
// CHECK-NEXT: destructor function
// CHECK-NEXT: device destructor

#include "Inputs/rocr.h"

#include <unistd.h>

#pragma omp begin declare target
static struct OnDevice {
  volatile int value;
  ~OnDevice() { value = 1; }
} onDevice;
#pragma omp end declare target

static void say(const char *who) {
  puts(who);
  fflush(stdout);
}

static Progress noteDestructor(const Launch *) {
  say("device destructor");
  return kFakeKfdFinished;
}

static void use(const char *who, int device) {
  useGpu(device % gpuCount());
  fakeKfdSetKernel(noteDestructor);
  say(who);
}

static struct Static {
  ~Static() { use("static object", 1); }
} object;

__attribute__((destructor)) static void finalise() { use("destructor function", 2); }

int main() {
  alarm(20);
  atexit([] { use("exit handler", 0); });
  use("main", 0);
}

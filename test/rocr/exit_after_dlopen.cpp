// The program has no offloaded code itself, and its exit handler is older than all that has. The
// handler can still use a GPU, whether Ferry loads AMD's runtime or the program links it.
//
// REQUIRES: rocr && ferry
// REASON: It needs ROCr 6.0 and 6.3, no sanitizer and -Dtarget=amdgpu. It tests Ferry's exit order.
//
// RUN: %rocr-cc -DLIBRARY -shared -fPIC %s -o %t.so && cp %t.so %t.second.so
// RUN: %cc-plain %s -o %t
// RUN: %cc-plain %s -o %t.linked -Wl,--no-as-needed -lhsa-runtime64
// DEFINE: %{on-two} = %on-rocr --machines='mi250*2'
// RUN: %{on-two} %t %t.so | FileCheck %s
// RUN: %{on-two} %t %t.second.so %t.so | FileCheck %s
// RUN: %{on-two} %t.linked %t.so | FileCheck %s
// RUN: %{on-two} --rocr=6.3 %t libhsa-runtime64.so.1 %t.so | FileCheck %s
//
// If the runtime's handlers cannot be held back, or must not be, there is a message and no hang.
// RUN: %{on-two} --rocr=6.0 not --crash %t libhsa-runtime64.so.1 %t.so 2>&1 \
// RUN:   | FileCheck %s --check-prefix=GONE
// RUN: %{on-two} env FERRY_REDIRECT_DRIVER_EXIT=off not --crash %t %t.so 2>&1 \
// RUN:   | FileCheck %s --check-prefix=GONE
//
// CHECK: newer handler
// CHECK-NEXT: older handler
// GONE: newer handler
// GONE-NEXT: is gone: its driver has shut down for exit

#include <cstdio>

#ifdef LIBRARY

#include "Inputs/rocr.h"

extern "C" void use(int device, const char *who) {
  useGpu(device);
  puts(who);
  fflush(stdout);
}

#else

#include <cstdlib>
#include <dlfcn.h>
#include <unistd.h>

static void (*use)(int, const char *);

// The arguments are the libraries to open.
int main(int count, char **arguments) {
  alarm(20);
  atexit([] { use(1, "older handler"); });
  for (int index = 1; index < count; index++)
    use = reinterpret_cast<decltype(use)>(dlsym(dlopen(arguments[index], RTLD_NOW), "use"));
  use(0, "main");
  atexit([] { use(0, "newer handler"); });
}

#endif

// A sanitizer's report of a crash in a kernel comes to its end, and names the kernel's line.
// REQUIRES: host, ferry
// UNSUPPORTED: sanitizer, kit, other-system
// REASON: It brings a sanitizer of its own, from the compiler, and kernels crash so only on a CPU.
// RUN: %compile
// RUN: not sh -c '%run LD_PRELOAD=$(clang -print-file-name=libclang_rt.asan-x86_64.so) %t' 2>&1 | FileCheck %s
#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  volatile int *nowhere = NULL;
  // CHECK: AddressSanitizer: SEGV
  // CHECK: #0 {{.*}}sanitizer_names_kernel_lines.c:[[@LINE+2]]
#pragma omp target is_device_ptr(nowhere)
  *nowhere = 1;
}

// Kernels of the two modes that AMD's own compilers add are refused, and the message says whose
// they are.
//
// REQUIRES: rocr && ferry
// REASON: It needs ROCr 6.0 and 6.3, no sanitizer and -Dtarget=amdgpu. The messages are Ferry's.
//
// DEFINE: %{on-one} = %on-rocr --rocr=6.3 --machines=mi250
// RUN: %rocr-cc %s -o %t && %python %S/Inputs/set_kernel_modes.py %t 7
// RUN: %{on-one} not --crash %t 2>&1 | FileCheck %s -DMODE=7
// RUN: %rocr-cc %s -o %t && %python %S/Inputs/set_kernel_modes.py %t 8
// RUN: %{on-one} not --crash %t 2>&1 | FileCheck %s -DMODE=8
// RUN: %{on-one} %build/bin/ferry devices %t | FileCheck %s --check-prefix=LIST
//
// CHECK: its execution mode [[MODE]] is one of AMD's amdclang and amdflang
// LIST: cannot run on Ferry: it has kernels of AMD's own kinds
// LIST-NOT: matches

int main(void) {
#pragma omp target teams distribute parallel for thread_limit(123)
  for (int i = 0; i < 1000; i++) {
  }
}

// The harness notices when a test has loaded LLVM's runtime in place of Ferry.
//
// REQUIRES: host && ferry && !other-system
// REASON: It checks the harness, which is the same for every target, with this machine's LLVM.
//
// RUN: %compile-and-run
// RUN: not %t 2>&1 | FileCheck %s
// CHECK: FAIL: loaded {{.*}}libomptarget.so{{.*}}, not the runtime in

#include "check.h"

int main(void) { REQUIRE_DEVICE(); }

// A fatal error starts and ends with LLVM's lines, which the same checks confirm on LLVM. Between
// them it names the variable and the mapping in the way, with the places in the source.
//
// RUN: %compile
// RUN: not --crash %run %t extend 2>&1 | FileCheck %s --check-prefixes=EXTEND,EXTEND-NOTES
// RUN: not --crash %run %t present 2>&1 | FileCheck %s --check-prefixes=PRESENT,PRESENT-NOTES
// RUN: not --crash %run %t update 2>&1 | FileCheck %s --check-prefixes=UPDATE,UPDATE-NOTES
// RUN: not --crash %run %t device 2>&1 | FileCheck %s --check-prefix=DEVICE
//
// RUN: %cc-host %s -o %t.cpu
// RUN: not --crash %run-on-llvm %t.cpu extend 2>&1 | FileCheck %s --check-prefix=EXTEND
// RUN: not --crash %run-on-llvm %t.cpu present 2>&1 | FileCheck %s --check-prefix=PRESENT
// RUN: not --crash %run-on-llvm %t.cpu update 2>&1 | FileCheck %s --check-prefix=UPDATE
// RUN: not --crash %run-on-llvm %t.cpu device 2>&1 | FileCheck %s --check-prefix=DEVICE

#include "check.h"

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  const char *error = argv[argc - 1];
  double *pressure = calloc(100, sizeof *pressure);
#line 100
#pragma omp target enter data map(to : pressure[0 : 10])
  if (!strcmp(error, "extend")) {
#line 200
#pragma omp target map(tofrom : pressure[5 : 20])
    pressure[5] = 1;
  } else if (!strcmp(error, "present")) {
#line 300
#pragma omp target map(present, tofrom : pressure[12 : 4])
    pressure[12] = 1;
  } else if (!strcmp(error, "update")) {
#line 400
#pragma omp target update from(present : pressure[12 : 4])
  } else {
#pragma omp target device(77)
    pressure[0] = 1;
  }
}

// EXTEND: omptarget message: explicit extension not allowed: host address specified is 0x{{[0-9a-f]+}} (160 bytes), but device allocation maps to host at 0x{{[0-9a-f]+}} (80 bytes)
// EXTEND-NOTES-DAG: ferry: note: {{.*}}pressure[5:20]
// EXTEND-NOTES-DAG: ferry: note: {{.*}}pressure[0:10]{{.*}}messages.c:100
// EXTEND: messages.c:200:1: omptarget fatal error 1: failure of target construct while offloading is mandatory

// PRESENT: omptarget message: device mapping required by 'present' map type modifier does not exist for host address 0x{{[0-9a-f]+}} (32 bytes)
// PRESENT-NOTES-DAG: ferry: note: {{.*}}pressure[12:4]
// PRESENT-NOTES-DAG: ferry: note: {{.*}}pressure[0:10]{{.*}}messages.c:100
// PRESENT: messages.c:300:1: omptarget fatal error 1: failure of target construct while offloading is mandatory

// UPDATE: omptarget message: device mapping required by 'present' motion modifier does not exist for host address 0x{{[0-9a-f]+}} (32 bytes)
// UPDATE-NOTES-DAG: ferry: note: {{.*}}pressure[12:4]
// UPDATE-NOTES-DAG: ferry: note: {{.*}}pressure[0:10]{{.*}}messages.c:100
// UPDATE: messages.c:400:1: omptarget fatal error 1: failure of target construct while offloading is mandatory

// DEVICE: omptarget fatal error 77: "invalid value" device number '77' out of range, only {{[0-9]+}} devices available

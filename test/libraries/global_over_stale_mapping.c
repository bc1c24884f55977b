// A library's variable cannot be given to a device where other data is still mapped. That is an
// error, since updates would otherwise go to storage that its kernels never read.
//
// RUN: %compile-library && %compile -rdynamic
// RUN: not --crash %run %t %t.so 2>&1 | FileCheck %s
// CHECK: is mapped already
// CHECK: a library has a 'declare target' variable there now

#include "check.h"

#include <dlfcn.h>

int table[4] = {1, 2, 3, 4};

#ifdef LIBRARY
#pragma omp declare target enter(table)

int firstOnDevice(void) {
  int first = 0;
#pragma omp target map(from : first)
  first = table[0];
  return first;
}
#else
int main(int argc, char **argv) {
  REQUIRE_DEVICE();
#pragma omp target enter data map(to : table)
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  return ((int (*)(void))dlsym(library, "firstOnDevice"))();
}
#endif

// A program without OpenMP, such as an interpreter, can load an offloading library privately, use
// it, close it and load it again.
//
// RUN: %compile-library
// RUN: %cc-plain %s -o %t && %run %t %t.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
int increment(int value) {
  REQUIRE_DEVICE();
#pragma omp target map(tofrom : value) nowait
  value++;
#pragma omp taskwait
  return value;
}
#else
int main(int argc, char **argv) {
  for (int round = 0; round < 3; round++) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    CHECK(library, "%s", dlerror());
    CHECK_EQ(((int (*)(int))dlsym(library, "increment"))(round), round + 1);
    dlclose(library);
  }
}
#endif

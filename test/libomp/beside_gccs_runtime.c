// GCC's runtime has routines of the same names. A module that Python or MPI loads may find it
// first.
//
// REQUIRES: host, clang-22
// UNSUPPORTED: kit, other-system
// REASON: It needs this machine's libgomp.
//
// RUN: %compile-library
// RUN: %cc-plain %s -o %t && %run %t %t.so

#ifdef LIBRARY
#include <omp.h>

int threadsOnDevice(void) {
  int seen = 0;
#pragma omp target parallel num_threads(2) reduction(| : seen)
  seen |= 1 << omp_get_thread_num();
  return seen;
}
#else
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
  CHECK(dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL), "%s", dlerror());
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  CHECK_EQ(((int (*)(void))dlsym(library, "threadsOnDevice"))(), 3);
}
#endif

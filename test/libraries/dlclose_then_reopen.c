// After dlclose and a new dlopen, the library's declare target variable starts
// from its initializer again and target update reaches the copy its kernel uses.
//
// RUN: %compile-library
// RUN: %compile
// RUN: %run %t %t.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
int level = 5;
#pragma omp declare target enter(level)

int libGet(void) {
  int result = 0;
#pragma omp target map(from : result)
  result = omp_is_initial_device() ? -1 : level;
  return result;
}

void libSet(int value) {
  level = value;
#pragma omp target update to(level)
}
#else

int main(int argc, char **argv) {
  CHECK(argc > 1, "needs a library path");
  REQUIRE_DEVICE();
  for (int r = 0; r < 5; r++) {
    void *lib = dlopen(argv[1], RTLD_NOW);
    CHECK(lib, "%s", dlerror());
    int (*get)(void) = (int (*)(void))dlsym(lib, "libGet");
    void (*set)(int) = (void (*)(int))dlsym(lib, "libSet");
    CHECK(get() == 5, "load %d: the device starts with %d", r, get());
    set(20 + r);
    CHECK(get() == 20 + r, "load %d: the kernel reads %d after an update to %d", r, get(), 20 + r);
    dlclose(lib);
    CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD), "the library was not unloaded");
    REQUIRE_DEVICE();
  }
}
#endif

// A definition of the program overrides a library's on the device if it does on the host: not if
// the library was linked with -Bsymbolic, nor if the program does not export it.
//
// UNSUPPORTED: kit
// REASON: the program names its library by a path that another machine does not have.
// RUN: %compile-library && %cc -DLIBRARY -shared -fPIC -Wl,-Bsymbolic %s -o %t.symbolic.so
// RUN: %compile -Wl,--no-as-needed %t.so && %run %t %t.so 5
// RUN: %compile -rdynamic && %run %t %t.so 5 && %run %t %t.symbolic.so 3
// RUN: %compile && %run %t %t.so 3

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
#pragma omp begin declare target
__attribute__((weak)) int setting = 3;
__attribute__((weak)) int hook(void) { return 3; }
#pragma omp end declare target

void checkLibrary(int expected) {
  CHECK_TRUE(setting == expected && hook() == expected);
  int value = 0, called = 0;
#pragma omp target map(from : value, called)
  {
    value = setting++;
    called = hook();
  }
  CHECK_EQ(value, expected);
  // A GPU image cannot call into another.
  CHECK_EQ(called, TEST_ON_GPU || expected == 3 ? 3 : 105);
}
#else
#pragma omp begin declare target
int setting = 5;
int hook(void) { return omp_is_initial_device() ? 5 : 105; }
#pragma omp end declare target

int main(int argc, char **argv) {
  CHECK_EQ(argc, 3);
  REQUIRE_DEVICE();
  void *library = dlopen(argv[1], RTLD_LAZY);
  CHECK(library, "%s", dlerror());
  int expected = (int)strtol(argv[2], NULL, 10);
  ((void (*)(int))dlsym(library, "checkLibrary"))(expected);
#pragma omp target update from(setting)
  CHECK_EQ(setting, expected == 5 ? 6 : 5);
}
#endif

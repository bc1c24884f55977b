// Mapping a `link` variable in one module sets every module's pointer to it, also in a library that
// is opened while it is mapped, and in one that keeps its pointer to itself.
//
// UNSUPPORTED: kit
// REASON: the program names its library by a path that another machine does not have.
// RUN: %compile-library && %cc -DLIBRARY -shared -fPIC -Wl,-Bsymbolic %s -o %t.symbolic.so
// RUN: %compile -rdynamic && %run %t %t.so && %run %t %t.symbolic.so
// RUN: %compile -Wl,--no-as-needed %t.so && %run %t %t.so

#include "check.h"

#include <dlfcn.h>

extern int field[4];
#pragma omp declare target link(field)

#pragma omp begin declare target
static int bump(int index) { return ++field[index]; }
#pragma omp end declare target

// The region does not name the variable, so it relies on an earlier map.
static int bumpOnDevice(int index) {
  int result = 0;
#pragma omp target map(from : result)
  result = bump(index);
  return result;
}

#ifdef LIBRARY
int bumpInLibrary(int index) { return bumpOnDevice(index); }

void mapInLibrary(void) {
#pragma omp target enter data map(to : field)
}
#else
int field[4] = {10, 20, 30, 40};

int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  REQUIRE_DEVICE();
#pragma omp target enter data map(to : field)
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  int (*bumpInLibrary)(int) = (int (*)(int))dlsym(library, "bumpInLibrary");
  CHECK_TRUE(bumpInLibrary(1) == 21 && bumpOnDevice(1) == 22);
#pragma omp target exit data map(from : field)
  CHECK_EQ(field[1], 22);

  // Something else takes the place that it had on the device.
  int other[4] = {};
#pragma omp target data map(tofrom : other)
  {
    ((void (*)(void))dlsym(library, "mapInLibrary"))();
    CHECK_TRUE(bumpOnDevice(2) == 31 && bumpInLibrary(2) == 32);
#pragma omp target exit data map(from : field)
  }
  CHECK_TRUE(field[2] == 32 && other[2] == 0);
}
#endif

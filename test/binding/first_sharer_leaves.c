// The library whose copy of a variable the device had first can be closed before the one that
// defines the variable for the host. The value stays, and so does a region that both have.
//
// UNSUPPORTED: kit
// REASON: A library names the others by their paths on the machine that built it.
// RUN: %compile-library -Wl,-Bsymbolic -DDEFINER
// RUN: %cc -DLIBRARY -shared -fPIC %s -o %t.user.so
// RUN: %cc-plain -shared -Wl,--no-as-needed %t.so %t.user.so -o %t.both.so
// RUN: %compile && %run %t %t.both.so %t.so %t.user.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
#pragma omp begin declare target
__attribute__((weak)) int total = 100;
#pragma omp end declare target

int add(int amount) {
#pragma omp target
  total += amount;
#pragma omp target update from(total)
  return total;
}

#ifndef DEFINER
int addInUser(int amount) {
#pragma omp target map(tofrom : amount)
  amount = total += amount;
  return amount;
}
#endif
#else
int main(int argc, char **argv) {
  CHECK_EQ(argc, 4);
  REQUIRE_DEVICE();
  for (int round = 0; round < 2; round++) {
    void *both = dlopen(argv[1], RTLD_NOW), *definer = dlopen(argv[2], RTLD_NOW);
    CHECK(both && definer, "%s", dlerror());
    int (*add)(int) = (int (*)(int))dlsym(definer, "add");
    CHECK_EQ(add(1), 101);
    CHECK_EQ(((int (*)(int))dlsym(both, "addInUser"))(1), 102);
    dlclose(both);
    CHECK(!dlopen(argv[3], RTLD_NOW | RTLD_NOLOAD), "the user is still open");
    CHECK_EQ(add(1), 103);
    dlclose(definer);
  }
}
#endif

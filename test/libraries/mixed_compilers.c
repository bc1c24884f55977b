// A library from clang 19 and a program from clang 22 ask for the runtime under different names,
// and still share one mapping table.
//
// REQUIRES: host
// REASON: It uses the compilers that build for the CPU devices.
//
// RUN: %cc-19 -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: %compile && %run %t %t.so

#include "check.h"

#include <dlfcn.h>

struct Vector {
  int length;
  int *data;
};

#ifdef LIBRARY
void attachAndDouble(struct Vector *v) {
#pragma omp target enter data map(to : v->data[0 : v->length])
#pragma omp target map(present, alloc : v[0 : 1])
  for (int i = 0; i < v->length; i++)
    v->data[i] *= 2;
}
#else
int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  int data[3] = {1, 2, 3};
  struct Vector v = {3, data};
#pragma omp target enter data map(to : v)
  ((void (*)(struct Vector *))dlsym(library, "attachAndDouble"))(&v);
  dlclose(library);
#pragma omp target
  v.data[2]++;
  CHECK_EQ(data[2], 3);
#pragma omp target exit data map(from : data) map(delete : v)
  CHECK_TRUE(data[2] == 7 && v.data == data && !isPresent(data) && !isPresent(&v));
}
#endif

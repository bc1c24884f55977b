// A program without OpenMP, such as an interpreter, can load an offloading library privately, use
// it from a thread of its own, close it and load it again.
//
// RUN: %compile-library
// RUN: %cc-plain %s -o %t && %run %t %t.so

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef LIBRARY
void *increment(void *argument) {
  REQUIRE_DEVICE();
  int *value = argument;
#pragma omp target map(tofrom : value[0 : 1]) nowait
  ++*value;
#pragma omp taskwait
  return NULL;
}
#else
int main(int argc, char **argv) {
  int value = 0;
  for (int round = 1; round <= 3; round++) {
    void *library = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    CHECK(library, "%s", dlerror());
    void *(*increment)(void *) = (void *(*)(void *))dlsym(library, "increment");
    increment(&value);
    pthread_t thread;
    pthread_create(&thread, NULL, increment, &value);
    pthread_join(thread, NULL);
    CHECK_EQ(value, 2 * round);
    dlclose(library);
  }
}
#endif

// One thread may load, use and close an offloading library while other threads
// run the program's own kernels: no deadlock, crash or wrong result.
//
// RUN: %compile-library
// RUN: %compile
// RUN: %run %t %t.so

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#ifdef LIBRARY
int libTriple(int x) {
#pragma omp target map(tofrom : x)
  x = omp_is_initial_device() ? -1 : 3 * x;
  return x;
}
#else

enum { WORKERS = 3, LOADS = 150 };
static atomic_int done;

static void *worker(void *unused) {
  for (int i = 0; !atomic_load(&done); i++) {
    int x = i;
#pragma omp target map(tofrom : x)
    x = omp_is_initial_device() ? -1 : x + 1;
    CHECK(x == i + 1, "a kernel of the program returned %d", x);
  }
  return unused;
}

int main(int argc, char **argv) {
  CHECK(argc > 1, "needs a library path");
  REQUIRE_DEVICE();
  pthread_t thread[WORKERS];
  for (int t = 0; t < WORKERS; t++)
    pthread_create(&thread[t], NULL, worker, NULL);
  for (int r = 0; r < LOADS; r++) {
    void *lib = dlopen(argv[1], RTLD_NOW);
    CHECK(lib, "%s", dlerror());
    CHECK(((int (*)(int))dlsym(lib, "libTriple"))(r) == 3 * r, "load %d: wrong result", r);
    dlclose(lib);
  }
  atomic_store(&done, 1);
  for (int t = 0; t < WORKERS; t++)
    pthread_join(thread[t], NULL);
}
#endif

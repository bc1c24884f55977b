// A library loaded after the program has already used every device can run its
// own kernels, and its declare target variables are mapped on each device.
//
// RUN: %compile-library
// RUN: %compile
// RUN: %run %t %t.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
int libBias = 40;
int libTable[4] = {1, 2, 3, 4};
#pragma omp declare target enter(libBias) link(libTable)

int libRun(int dev, int bias) {
  int result = 0;
  if (bias) {
    libBias = bias;
#pragma omp target update to(libBias) device(dev)
  }
  libBias = -1000; // Only the device copy is right now.
#pragma omp target map(to : libTable) map(from : result) device(dev)
  result = omp_is_initial_device() ? -1 : libBias + libTable[1];
  return result;
}
#else
int mainTotal;
#pragma omp declare target enter(mainTotal)

static int bump(int dev) {
  int result = 0;
#pragma omp target map(from : result) device(dev)
  result = omp_is_initial_device() ? -1 : ++mainTotal;
  return result;
}

int main(int argc, char **argv) {
  int devices = omp_get_num_devices();
  CHECK(argc > 1 && devices > 0, "needs a library path and a device");
  for (int d = 0; d < devices; d++)
    CHECK(bump(d) == 1, "device %d: first kernel", d);
  void *lib = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  CHECK(lib, "%s", dlerror());
  int (*run)(int, int) = (int (*)(int, int))dlsym(lib, "libRun");
  for (int d = 0; d < devices; d++) {
    CHECK(omp_target_is_present(dlsym(lib, "libBias"), d),
          "device %d: the library's variable is not present", d);
    CHECK(run(d, 0) == 42, "device %d: wrong initial value", d);
    CHECK(run(d, 100 + d) == 102 + d, "device %d: the update was lost", d);
    CHECK(bump(d) == 2, "device %d: loading the library reset the program's variable", d);
  }
}
#endif

// Ferry uses the libomp that the program has, whenever that comes, and brings none of its own.
//
// REQUIRES: host, ferry, clang-22
// UNSUPPORTED: kit
// REASON: LLVM's runtime links a libomp.
//
// RUN: %compile-library
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload && %run %t %t.so

#ifdef LIBRARY
int sumOnDevice(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : sum) nowait
  for (int i = 1; i <= 100; i++)
    sum += i;
#pragma omp taskwait
  return sum;
}
#else
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>
#include <ferry/OffloadAPI.h>
#include <link.h>

static int countLibomp(struct dl_phdr_info *module, size_t size, void *count) {
  *(int *)count += strstr(module->dlpi_name, "/libomp.so") != NULL;
  return 0;
}

static int libomps(void) {
  int count = 0;
  dl_iterate_phdr(countLibomp, &count);
  return count;
}

// Large enough for several threads.
static bool copyOnCpu(ol_device_handle_t device, void *hasCopied) {
  enum { kBytes = 16 << 20 };
  ol_device_type_t type;
  CHECK_TRUE(!olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type));
  if (type != OL_DEVICE_TYPE_CPU)
    return true;
  char *blocks[2];
  for (int i = 0; i < 2; i++)
    CHECK_TRUE(!olMemAlloc(device, OL_ALLOC_TYPE_MANAGED, kBytes, (void **)&blocks[i]));
  CHECK_TRUE(!olMemFill(NULL, blocks[0], 1, "x", kBytes));
  CHECK_TRUE(!olMemcpy(NULL, blocks[1], device, blocks[0], device, kBytes));
  CHECK_EQ(blocks[1][kBytes - 1], 'x');
  *(bool *)hasCopied = true;
  return false;
}

int main(int argc, char **argv) {
  bool hasCopied = false;
  CHECK_TRUE(!olInit() && !olIterateDevices(copyOnCpu, &hasCopied) && hasCopied);
  CHECK_EQ(libomps(), 0);

  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  CHECK_EQ(((int (*)(void))dlsym(library, "sumOnDevice"))(), 5050);
  CHECK_EQ(libomps(), 1);
  CHECK_TRUE(!olShutDown());
}
#endif

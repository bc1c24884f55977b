// A tool hears of each construct's mappings, and of an image that is unloaded.
// REQUIRES: ferry
// UNSUPPORTED: kit
// REASON: LLVM calls neither, and the library is named by a path that another machine does not have.
// RUN: %compile-library && %compile && %run %t %t.so | FileCheck %s
// CHECK:      map 400 bytes, flags 0x1
// CHECK-NEXT: map 400 bytes, flags 0x10
// CHECK-NEXT: map 4 bytes, flags 0x23
// CHECK-NEXT: unload from 0
// CHECK-NEXT: closed
#ifdef LIBRARY
void run(void) {
  int value[1] = {0};
#pragma omp target
  value[0]++;
}
#else
#include "Inputs/tool.h"

#include <dlfcn.h>

static int array[100];
static uint64_t lastModule;

static void mapped(ompt_data_t *target, unsigned count, void **host, void **device, size_t *sizes,
                   unsigned *flags, const void *returnAddress) {
  CHECK_TRUE(target && returnAddress && count == 1 && device[0] && device[0] != host[0]);
  printf("map %zu bytes, flags %#x\n", sizes[0], flags[0]);
}

static void loaded(int device, const char *file, int64_t offset, void *place, size_t size,
                   void *host, void *onDevice, uint64_t module) {
  lastModule = module;
}

static void unloaded(int device, uint64_t module) {
  if (module == lastModule)
    printf("unload from %d\n", device);
}

static void registerCallbacks(void) {
  SET_CALLBACK(target_map_emi, mapped);
  SET_CALLBACK(device_load, loaded);
  SET_CALLBACK(device_unload, unloaded);
}

static void toolFinalized(void) {}

int main(int count, char **words) {
#pragma omp target enter data map(to : array)
#pragma omp target exit data map(delete : array)
  void *library = dlopen(words[count - 1], RTLD_NOW);
  ((void (*)(void))dlsym(library, "run"))();
  dlclose(library);
  puts("closed");
}
#endif

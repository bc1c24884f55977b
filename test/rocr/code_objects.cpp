// The runtime's loader takes our images: their globals have their values, their constructors are
// launched, and a library's image can be unloaded and loaded again.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: %rocr-cc %s -o %t
//
// With LLVM, a copy between the globals of two GPUs faults, and a library that is opened again
// finds its device globals as it left them.
// RUN: %on-rocr %t %t.so %if llvm %{ without-those %}

#include "Inputs/rocr.h"

#ifdef LIBRARY

#pragma omp begin declare target
int inLibrary = 70;
#pragma omp end declare target

extern "C" int countInLibrary(int device) {
  addOne(static_cast<int *>(omp_get_mapped_ptr(&inLibrary, device)), device);
#pragma omp target update from(inLibrary) device(device)
  return inLibrary;
}

#else

#include <dlfcn.h>

#pragma omp begin declare target
int table[3] = {1, 2, 3};
struct Constructed {
  volatile int value;
  Constructed() { value = 1; }
} constructed;
#pragma omp end declare target

static int launches[3];

static Progress countLaunch(const Launch *launch) {
  launches[launch->gpu]++;
  return kFakeKfdFinished;
}

int main(int argumentCount, char **arguments) {
  bool doesAll = argumentCount == 2;
  fakeKfdSetKernel(countLaunch);
  for (int device = 0; device < gpuCount(); device++) {
    table[2] = 0;
#pragma omp target update from(table) device(device)
    CHECK_EQ(table[2], 3);
    CHECK_EQ(launches[device], 1);
  }

  // A global is mapped for its own GPU alone.
  int last = doesAll ? gpuCount() - 1 : 0;
  addOne(static_cast<int *>(omp_get_mapped_ptr(&table[2], 0)), 0);
  CHECK_EQ(omp_target_memcpy(omp_get_mapped_ptr(table, last), omp_get_mapped_ptr(&table[2], 0),
                             sizeof(int), 0, 0, last, 0),
           0);
#pragma omp target update from(table) device(last)
  CHECK_EQ(table[0], 4);

  for (int round = 0; round < (doesAll ? 2 : 1); round++) {
    void *library = dlopen(arguments[1], RTLD_NOW);
    auto count = reinterpret_cast<int (*)(int)>(dlsym(library, "countInLibrary"));
    CHECK_EQ(count(last), 71);
    CHECK_EQ(count(last), 72);
    dlclose(library);
  }
}

#endif

// A program and its library use each other's variables and functions on the device, from their
// constructors too. That holds when the host reaches them through the program's copy relocations
// and stubs, and when the library is opened later.
//
// REQUIRES: host
// REASON: GPU images cannot refer to each other.
//
// RUN: %compile-library -Xoffload-linker -z -Xoffload-linker undefs
// RUN: %compile %t.so && %run %t
// RUN: %compile %t.so -fPIE -fdirect-access-external-data && %run %t
// RUN: %compile %t.so -fno-pic -no-pie -Xarch_device -fPIC && %run %t
// RUN: %compile -DPLUGIN -rdynamic && %run %t %t.so

#include "check.h"

#include <dlfcn.h>

#pragma omp begin declare target
extern int temperature, pressure, seenByLibrary;
extern int *warmth;
int warm();
int squeeze();
#pragma omp end declare target

#ifdef LIBRARY
#pragma omp begin declare target
int pressure = 1000;
int *warmth = &temperature;
int seenByLibrary = warm();
int squeeze() { return pressure += *warmth; }
#pragma omp end declare target

extern "C" int runLibrary(int device) {
  int seen = 0;
#pragma omp target device(device) map(from : seen)
  seen = temperature++ + warm() + seenByLibrary;
  return seen;
}
#else
#pragma omp begin declare target
int temperature = 6;
int warm() { return temperature += 10; }
#ifndef PLUGIN
int seenByProgram = seenByLibrary + squeeze();
#endif
#pragma omp end declare target

extern "C" int runLibrary(int device);

int main([[maybe_unused]] int argc, [[maybe_unused]] char **argv) {
  REQUIRE_DEVICE();
#ifdef PLUGIN
  void *library = dlopen(argv[1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  auto runLibrary = reinterpret_cast<int (*)(int)>(dlsym(library, "runLibrary"));
#endif
  for (int device = 0; device < kCpuDevices; device++) {
    temperature = 30 + device;
#pragma omp target update device(device) to(temperature)
    temperature = -1;
    CHECK_EQ(runLibrary(device), (30 + device) + (41 + device) + 16);
    CHECK_EQ(temperature, -1);
#pragma omp target update device(device) from(temperature)
    CHECK_EQ(temperature, 41 + device);

#ifndef PLUGIN
    int (*volatile address)() = squeeze; // Gives the function a stub in the program.
    CHECK_TRUE(address);
    int constructed = 0;
    pressure = 0;
#pragma omp target device(device) map(from : constructed)
    {
      constructed = seenByProgram;
      pressure += 1;
      squeeze();
    }
    CHECK_EQ(constructed, 16 + 1016);
    CHECK_EQ(pressure, 0);
#pragma omp target update device(device) from(pressure)
    CHECK_EQ(pressure, 1017 + 41 + device);
#endif
  }
}
#endif

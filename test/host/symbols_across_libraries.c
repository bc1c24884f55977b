// What one library declares for the device is, to another image, that library's copy on the same
// device. A static function of the library captures nobody's calls.
// REQUIRES: host
// REASON: GPU images cannot refer to each other.
// RUN: %compile-library && %compile %t.so && %run %t
#include "check.h"

#ifdef LIBRARY
#pragma omp begin declare target
int total = 5;
__attribute__((noinline)) static int getpagesize(void) { return total; }
int add(int amount) { return total = getpagesize() + amount + omp_get_device_num(); }
#pragma omp end declare target

int totalOn(int device) {
  int result;
#pragma omp target device(device) map(from : result)
  result = add(-device);
  return result;
}
#else
#pragma omp begin declare target
extern int total;
int add(int amount);
int getpagesize(void);
#pragma omp end declare target
int totalOn(int device);

int main(void) {
  for (int device = 0; device < kCpuDevices; device++) {
    int pageSize = 0;
#pragma omp target device(device) map(pageSize)
    {
      add(10);
      total += 100;
      pageSize = getpagesize();
    }
    CHECK_EQ(pageSize, getpagesize());
    CHECK_EQ(totalOn(device), 115 + device);
  }
  CHECK_EQ(total, 5);
}
#endif

// Static objects can offload before main starts and after it returns, and a
// declare target variable's dynamic initializer has run on the device by then.
//
// RUN: %compile
// RUN: %run %t | grep -x PASS

#include "check.h"

#pragma omp begin declare target
__attribute__((noinline)) static int computeSeed() {
  volatile int six = 6;
  return six * 7;
}
int seed = computeSeed();
#pragma omp end declare target

static struct DeviceCounter {
  int *value;
  int step() {
    int *p = value, result = 0;
#pragma omp target is_device_ptr(p) map(from : result)
    result = omp_is_initial_device() ? -1 : (*p += seed);
    return result;
  }
  DeviceCounter() {
    int zero = 0;
    value = static_cast<int *>(omp_target_alloc(sizeof zero, 0));
    omp_target_memcpy(value, &zero, sizeof zero, 0, 0, 0, omp_get_initial_device());
    CHECK(step() == 42, "wrong result before main");
  }
  ~DeviceCounter() {
    CHECK(step() == 126, "wrong result after main");
    omp_target_free(value, 0);
    puts("PASS");
  }
} counter;

int main() { CHECK(counter.step() == 84, "wrong result in main"); }

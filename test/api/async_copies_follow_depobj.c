// Asynchronous copies, deferred kernels and host tasks that share one depend
// object run in program order, also when the chain crosses devices.
//
// RUN: %compile %with-cpu && %run %t

#include "check.h"

enum { N = 2048, ROUNDS = 100 };

int main(void) {
  REQUIRE_DEVICE();
  int host = omp_get_initial_device(), a = 0, b = host - 1;
  static int data[N];
  int *onA = omp_target_alloc(sizeof data, a), *onB = omp_target_alloc(sizeof data, b);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : data)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    for (int r = 0; r < ROUNDS; r++) {
#pragma omp task depend(depobj : order)
      for (int i = 0; i < N; i++)
        data[i] += i;
      CHECK(!omp_target_memcpy_async(onA, data, sizeof data, 0, 0, a, host, 1, &order),
            "the copy in failed");
#pragma omp target nowait depend(depobj : order) is_device_ptr(onA) device(a)
      for (int i = 0; i < N; i++)
        onA[i] = onA[i] * 2 % 9973;
      CHECK(!omp_target_memcpy_async(onB, onA, sizeof data, 0, 0, b, a, 1, &order),
            "the copy across failed");
      CHECK(!omp_target_memcpy_async(data, onB, sizeof data, 0, 0, host, b, 1, &order),
            "the copy out failed");
    }
#pragma omp taskwait
  }
  for (int i = 0; i < N; i++) {
    int want = 0;
    for (int r = 0; r < ROUNDS; r++)
      want = (want + i) * 2 % 9973;
    CHECK(data[i] == want, "element %d is %d, expected %d", i, data[i], want);
  }
}

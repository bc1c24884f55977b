// With offloading disabled the host is the only device, and every construct and
// device memory routine works on it.
//
// RUN: %compile
// RUN: env OMP_TARGET_OFFLOAD=disabled %run %t

#include "check.h"

int main(void) {
  CHECK(omp_get_num_devices() == 0 && omp_get_initial_device() == 0, "devices are visible");
  int dev = omp_get_default_device(), x[2] = {4, 0}, onHost = 0;
  int *p = omp_target_alloc(sizeof x, dev);
  CHECK(p && !omp_target_memcpy(p, x, sizeof x, 0, 0, dev, 0), "alloc or copy failed");
#pragma omp target data map(tofrom : x)
  {
#pragma omp target is_device_ptr(p) map(from : onHost) nowait
    {
      onHost = omp_is_initial_device();
      x[1] = p[0] + 1;
    }
#pragma omp taskwait
#pragma omp target update from(x)
  }
  CHECK(onHost && x[1] == 5, "onHost is %d, result is %d", onHost, x[1]);
  CHECK(omp_target_is_present(x, dev) && omp_get_mapped_ptr(x, dev) == x,
        "host memory is not present");
  omp_target_free(p, dev);
}

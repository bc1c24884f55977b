// Device memory routines accept omp_initial_device (-1) as a name for the host.
//
// LLVM 19 has no omp_target_is_accessible to link against.
// RUN: %compile %link-ferry && %run %t

#include "check.h"

enum { HOST = -1 }; // The value OpenMP 5.2 gives omp_initial_device.

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device();
  int in[4] = {1, 2, 3, 4};
  CHECK(omp_target_is_accessible(in, sizeof in, HOST), "host memory is not accessible on the host");
  CHECK(omp_target_is_present(in, HOST), "host memory is not present on the host");
  CHECK(omp_get_mapped_ptr(in, HOST) == in, "the host mapping is not the identity");

  int *out = omp_target_alloc(sizeof in, HOST);
  void *there = omp_target_alloc(sizeof in, dev);
  CHECK(out && there, "allocation failed");
  CHECK(!omp_target_memcpy(there, in, sizeof in, 0, 0, dev, HOST), "the copy in failed");
  CHECK(!omp_target_memcpy(out, there, sizeof in, 0, 0, HOST, dev), "the copy out failed");
  CHECK(!memcmp(in, out, sizeof in), "the round trip changed the data");
  omp_target_free(out, HOST);
  omp_target_free(there, dev);
}

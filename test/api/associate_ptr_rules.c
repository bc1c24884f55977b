// An association honours its offset, has an infinite count, may be repeated but
// not redirected, and ends without freeing the caller's device memory.
//
// RUN: %compile-and-run

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device(), host = omp_get_initial_device();
  int x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  char *mem = omp_target_alloc(256, dev), *other = omp_target_alloc(256, dev);
  CHECK(!omp_target_associate_ptr(x, mem, sizeof x, 64, dev), "associate failed");
  CHECK(!omp_target_associate_ptr(x, mem, sizeof x, 64, dev), "repeating it failed");
  CHECK(omp_target_associate_ptr(x, other, sizeof x, 0, dev), "a second buffer was accepted");
  CHECK(omp_get_mapped_ptr(&x[2], dev) == mem + 64 + 2 * sizeof(int), "the offset was lost");

#pragma omp target update to(x)
#pragma omp target map(tofrom : x)
  x[7] = 80;
  CHECK(x[7] == 8, "tofrom copied back despite the infinite count");
#pragma omp target exit data map(delete : x)
  CHECK(isPresent(x), "delete removed the association");
#pragma omp target update from(x)
  CHECK(x[7] == 80, "update read %d", x[7]);

  CHECK(!omp_target_disassociate_ptr(x, dev) && !isPresent(x), "disassociate failed");
  CHECK(!omp_target_memcpy(mem, x, sizeof x, 0, 0, dev, host), "the buffer is unusable");
  omp_target_free(mem, dev);
  omp_target_free(other, dev);
}

// A pointer p is translated when only p[100:10] is mapped, because it lies in that
// item's extended range, even if other mapped data sits between the two.
//
// RUN: %compile-and-run

#include "check.h"

static uintptr_t elementOnDevice(int *p) {
  uintptr_t address = 0;
#pragma omp target map(from : address)
  address = (uintptr_t)p + 100 * sizeof *p;
  return address;
}

int main(void) {
  REQUIRE_DEVICE();
  int *p = calloc(200, sizeof *p), *between = p + 40;
#pragma omp target enter data map(to : p[100 : 10])
  uintptr_t want = (uintptr_t)omp_get_mapped_ptr(p + 100, omp_get_default_device());
  CHECK(elementOnDevice(p) == want, "the base pointer was not translated");
#pragma omp target enter data map(to : between[0 : 10])
  CHECK(elementOnDevice(p) == want, "an unrelated mapping hid the match");
}

// map(always, to) of a struct refreshes its plain members but leaves an attached
// pointer pointing at device memory.
//
// RUN: %compile-and-run

#include "check.h"

struct Vec {
  int scale;
  int *data;
};

int main(void) {
  REQUIRE_DEVICE();
  int data[4] = {1, 2, 3, 4};
  struct Vec v = {1, data};
#pragma omp target enter data map(to : v, v.data[0 : 4])
  uintptr_t want = (uintptr_t)omp_get_mapped_ptr(data, omp_get_default_device());
  uintptr_t seen = 0;
  int scale = 0;
  v.scale = 9;
#pragma omp target map(always, to : v) map(from : seen, scale)
  {
    seen = (uintptr_t)v.data;
    scale = v.scale;
  }
  CHECK(scale == 9, "scale is %d on the device", scale);
  CHECK(seen == want, "the attached pointer now holds %s",
        seen == (uintptr_t)data ? "the host address" : "garbage");
}

// omp_target_is_present and omp_get_mapped_ptr answer for exactly the mapped
// bytes of exactly that device, and accept NULL and the host's number.
//
// RUN: %compile-and-run

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device(), host = omp_get_initial_device();
  static char text[300];
#pragma omp target data map(to : text[200 : 10])
  {
    char *first = omp_get_mapped_ptr(&text[200], dev);
    CHECK(first, "the section has no device address");
    for (int i = 0; i < 300; i++) {
      int inside = i >= 200 && i < 210;
      CHECK(!isPresent(&text[i]) == !inside, "wrong presence for byte %d", i);
      CHECK(omp_get_mapped_ptr(&text[i], dev) == (inside ? first + (i - 200) : NULL),
            "wrong address for byte %d", i);
    }
    for (int d = 0; d < host; d++)
      CHECK(d == dev || !omp_target_is_present(&text[200], d), "also present on device %d", d);
  }
  CHECK(omp_target_is_present(text, host) && omp_get_mapped_ptr(text, host) == text,
        "wrong answer for the host");
  CHECK(!omp_get_mapped_ptr(NULL, dev), "NULL has a device address");
  omp_target_free(NULL, dev);
}

// A million separate mappings can be live at once, are found again, and come back
// with their own data when they are removed.
//
// UNSUPPORTED: sanitizer
// REASON: It is about size; smaller tests take the same paths under the sanitizers.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = TEST_ON_GPU ? 20000 : 1000000 };

int main(void) {
  REQUIRE_DEVICE();
  long *all = malloc(2L * N * sizeof *all);
  for (long i = 0; i < N; i++) {
    long *p = all + 2 * i;
    *p = i;
#pragma omp target enter data map(to : p[0 : 1])
    *p = -1;
  }
  for (long i = 0; i < N; i += 997) {
    long *p = all + 2 * i, seen = -2;
#pragma omp target map(from : seen)
    seen = *p;
    CHECK(seen == i && !isPresent(p + 1), "mapping %ld is wrong", i);
  }
  for (long i = 0; i < N; i++) {
    long *p = all + 2 * i;
#pragma omp target exit data map(from : p[0 : 1])
    CHECK(*p == i, "mapping %ld came back as %ld", i, *p);
  }
  CHECK(!isPresent(all) && !isPresent(all + 2 * (N - 1)), "something is still mapped");
}

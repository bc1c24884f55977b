// A strided section a[first:count:step] in target update starts at element first,
// not at first * step, and moves nothing else.
//
// REQUIRES: clang-22 || clang-23
// REASON: Older compilers drop the stride of a one-dimensional section.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = 40 };

int main(void) {
  REQUIRE_DEVICE();
  int a[N] = {0};
#pragma omp target enter data map(to : a)
#pragma omp target
  for (int i = 0; i < N; i++)
    a[i] = 100 + i;
#pragma omp target update from(a[2 : 5 : 3])
  for (int i = 0; i < N; i++) {
    int named = i >= 2 && i <= 14 && i % 3 == 2;
    CHECK(a[i] == (named ? 100 + i : 0), "element %d was %s", i, named ? "not copied" : "copied");
  }
}

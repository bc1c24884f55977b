// A construct changes a reference count by at most one, however many of its
// map clauses name the list item.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = 16 };

int main(void) {
  REQUIRE_DEVICE();
  int *p = calloc(N, sizeof *p);

#pragma omp target enter data map(to : p[0 : N]) map(alloc : p[0 : N])
#pragma omp target exit data map(release : p[0 : N])
  CHECK(!isPresent(p), "one enter data added two references");

#pragma omp target enter data map(to : p[0 : N])
#pragma omp target enter data map(to : p[0 : N])
#pragma omp target exit data map(from : p[0 : N]) map(release : p[0 : N])
  CHECK(isPresent(p), "one exit data dropped two references");
#pragma omp target exit data map(release : p[0 : N])
  CHECK(!isPresent(p), "still mapped after the last release");
}

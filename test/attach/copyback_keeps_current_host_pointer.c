// A copy back leaves an attached pointer as it was just before the copy, not as
// it was when it was attached. Here the host swaps two buffers in between.
//
// RUN: %compile-and-run

#include "check.h"

struct Field {
  double *now;
  double *next;
  int step;
};

int main(void) {
  REQUIRE_DEVICE();
  double a[8] = {0}, b[8] = {0};
  struct Field f = {a, b, 0};
#pragma omp target enter data map(to : f, f.now[0 : 8], f.next[0 : 8])
#pragma omp target
  f.step = 1;

  f.now = b;
  f.next = a;
#pragma omp target update from(f)
  CHECK(f.step == 1, "step is %d", f.step);
  CHECK(f.now == b && f.next == a, "target update undid the host's swap");
#pragma omp target exit data map(from : f)
  CHECK(f.now == b && f.next == a, "exit data undid the host's swap");
}

// No way of copying a struct back, blocking or deferred, leaves a device address
// in the host's copy of an attached pointer.
//
// RUN: %compile-and-run

#include "check.h"

enum { PAD = 1 << 16 };
struct Big {
  int *first;
  char pad[PAD];
  int stamp;
  int *last;
};
static struct Big big;
static int a[8], b[8];

static void stamp(int value) {
#pragma omp target
  big.stamp = value + big.first[0] + big.last[0];
}

static void expect(int value, const char *how) {
  CHECK(big.stamp == value, "%s: stamp is %d", how, big.stamp);
  CHECK(big.first == a && big.last == b, "%s: a device pointer reached the host", how);
}

int main(void) {
  REQUIRE_DEVICE();
  big.first = a;
  big.last = b;
#pragma omp target enter data map(to : big, big.first[0 : 8], big.last[0 : 8])

  stamp(1);
#pragma omp target update from(big)
  expect(1, "update");

  stamp(2);
#pragma omp target update from(big) nowait
#pragma omp taskwait
  expect(2, "deferred update");

#pragma omp target map(always, from : big)
  big.stamp = 3;
  expect(3, "always from");

  stamp(4);
  unsigned char *bytes = (unsigned char *)&big;
#pragma omp target update from(bytes[0 : sizeof big])
  expect(4, "update as bytes");

  stamp(5);
#pragma omp target exit data map(from : big) nowait
#pragma omp taskwait
  expect(5, "deferred exit data");
}

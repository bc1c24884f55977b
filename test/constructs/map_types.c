// Each map type and modifier moves the data that it should, and no other.
//
// RUN: %compile -fopenmp-extensions && %run %t
// RUN: %compile-19 -fopenmp-extensions && %run %t

#include "check.h"

enum { N = 8 };

static int onDevice(const int *p) {
  int value = -1;
#pragma omp target map(from : value) map(present, alloc : p[0 : 1])
  value = p[0];
  return value;
}

static void directions(void) {
  int in[N] = {1}, out[N] = {2}, both[N] = {3}, scratch[N] = {4};
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : scratch)
  {
    scratch[0] = 10 * in[0];
    out[0] = scratch[0] + both[0];
    in[0] = both[0] = 50;
  }
  CHECK_TRUE(in[0] == 1 && out[0] == 13 && both[0] == 50 && scratch[0] == 4);
  CHECK_TRUE(!isPresent(in) && !isPresent(out) && !isPresent(both) && !isPresent(scratch));
}

static void countsAndAlways(void) {
  int x[N] = {1};
#pragma omp target enter data map(to : x)
  x[0] = 2;
#pragma omp target enter data map(to : x)
  CHECK_EQ(onDevice(x), 1);
#pragma omp target enter data map(always, to : x)
  CHECK_EQ(onDevice(x), 2);
#pragma omp target map(tofrom : x)
  x[0] = 3;
#pragma omp target exit data map(from : x)
  CHECK_EQ(x[0], 2);
#pragma omp target exit data map(always, from : x)
  CHECK_TRUE(x[0] == 3 && isPresent(x));
  x[0] = 4;
#pragma omp target exit data map(release : x)
  CHECK_TRUE(x[0] == 4 && !isPresent(x));
#pragma omp target exit data map(from : x)
  CHECK_EQ(x[0], 4);
}

static void deleteIgnoresTheCount(void) {
  int x[N] = {1};
#pragma omp target data map(tofrom : x)
  {
#pragma omp target enter data map(alloc : x)
#pragma omp target
    x[0] = 2;
#pragma omp target exit data map(delete : x)
    CHECK_TRUE(!isPresent(x));
  }
  CHECK_EQ(x[0], 1);
}

static void holdOutlivesDelete(void) {
  int x[N] = {1};
#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target enter data map(alloc : x)
#pragma omp target exit data map(delete : x)
#pragma omp target exit data map(from : x)
#pragma omp target map(present, tofrom : x)
    x[0] = 2;
    CHECK_TRUE(x[0] == 1 && isPresent(x));
  }
  CHECK_TRUE(x[0] == 2 && !isPresent(x));

#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target enter data map(alloc : x)
#pragma omp target
    x[0] = 3;
  }
  CHECK_TRUE(x[0] == 2 && isPresent(x));
#pragma omp target exit data map(from : x)
  CHECK_TRUE(x[0] == 3 && !isPresent(x));
}

static void sections(void) {
  int x[N] = {0, 1, 2, 3, 4, 5, 6, 7}, *p = x;
#pragma omp target data map(tofrom : x[2 : 4])
  {
    // The implicit map of all of x is satisfied by the part that is present.
#pragma omp target
    x[3] += 10;
#pragma omp target map(close, tofrom : p[4 : 2])
    p[5] += 10;
    CHECK_TRUE(x[3] == 3 && x[5] == 5 && !isPresent(&x[1]) && !isPresent(&x[6]));
    x[1] = x[6] = -1;
  }
  CHECK_TRUE(x[3] == 13 && x[5] == 15 && x[1] == -1 && x[6] == -1);

#pragma omp target data map(to : p[0 : 0])
  CHECK_TRUE(!isPresent(p));
}

static void members(void) {
  struct {
    int before, in, gap, out, after;
  } s = {1, 2, 3, 4, 5};
#pragma omp target data map(to : s.in) map(from : s.out)
  {
#pragma omp target map(present, alloc : s.in, s.out)
    s.out = 10 * s.in++;
    CHECK_TRUE(!isPresent(&s.before) && !isPresent(&s.after));
    s.gap = 30;
  }
  CHECK_TRUE(s.in == 2 && s.gap == 30 && s.out == 20 && !isPresent(&s.in));

#pragma omp target enter data map(to : s.in, s.out)
#pragma omp target enter data map(to : s.in, s.out)
#pragma omp target exit data map(delete : s.in, s.out)
  CHECK_TRUE(!isPresent(&s.in) && !isPresent(&s.out));
}

static void defaults(void) {
  int scalar = 1, array[N] = {1};
#pragma omp target
  array[0] = ++scalar;
  CHECK_TRUE(scalar == 1 && array[0] == 2);
#pragma omp target defaultmap(tofrom : scalar) defaultmap(to : aggregate)
  scalar = ++array[0];
  CHECK_TRUE(scalar == 3 && array[0] == 2);
}

int main(void) {
  REQUIRE_DEVICE();
  // The second round reuses whatever the runtime cached in the first.
  for (int round = 0; round < 2; round++) {
    directions();
    countsAndAlways();
    deleteIgnoresTheCount();
    holdOutlivesDelete();
    sections();
    members();
    defaults();
  }
}

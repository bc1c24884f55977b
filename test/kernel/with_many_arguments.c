// A target region with 384 arguments, a mix of integers, doubles and mapped
// arrays, receives each of them in the right position.
//
// RUN: %compile-and-run

#include "check.h"

#define X4(F, n) F(n##0) F(n##1) F(n##2) F(n##3)
#define X16(F, n) X4(F, n##0) X4(F, n##1) X4(F, n##2) X4(F, n##3)
#define X64(F, n) X16(F, n##0) X16(F, n##1) X16(F, n##2) X16(F, n##3)
#define EACH(F) X64(F, 1) X64(F, 2)
#define DECLARE(n)                                                                                 \
  int i##n = n + seed, a##n[2] = {n, 0};                                                           \
  double d##n = n + seed + 0.5;
#define COMBINE(n) a##n[1] = a##n[0] + 3 * i##n + (int)(10 * d##n);
#define VERIFY(n) wrong += a##n[1] != n + 13 * (n + seed) + 5;

int main(void) {
  REQUIRE_DEVICE();
  int seed = omp_get_num_devices(), wrong = 0;
  EACH(DECLARE);
#pragma omp target
  {
    EACH(COMBINE);
  }
  EACH(VERIFY);
  CHECK(!wrong, "%d of 128 results are wrong", wrong);
}

// A struct mapped through a user-defined mapper is removed from the device at
// the end of the construct, just like its pointee.
//
// RUN: %compile-and-run

#include "check.h"

struct Series {
  int length;
  float *sample;
};
#pragma omp declare mapper(whole : struct Series s) map(s, s.sample[0 : s.length])
#pragma omp declare mapper(members : struct Series s)                                              \
    map(s.length, s.sample, s.sample[0 : s.length])

int main(void) {
  REQUIRE_DEVICE();
  float sample[20] = {0};
  struct Series s = {20, sample};
#pragma omp target map(mapper(whole), tofrom : s)
  s.sample[s.length - 1] = 1;
  CHECK(sample[19] == 1, "whole: no copy back");
  CHECK(!isPresent(sample), "whole: the pointee is still mapped");
  CHECK(!isPresent(&s), "whole: the struct is still mapped");

  s.length = 10;
#pragma omp target map(mapper(members), tofrom : s)
  s.sample[s.length - 1] = 2;
  CHECK(sample[9] == 2, "members: the device used a stale length");
  CHECK(!isPresent(sample), "members: the pointee is still mapped");
  CHECK(!isPresent(&s), "members: the struct is still mapped");
}

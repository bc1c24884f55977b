// OpenMP 6.1 lets use_device_ptr choose what a pointer to unmapped data becomes.
//
// REQUIRES: host, ferry, has-clang-23
// REASON: Only clang 23 has these modifiers, and LLVM 22's runtime cannot run its programs.
//
// RUN: %cc-23 -fopenmp-version=61 -w %s -o %t && %run %t

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  int mapped[2], absent[2];
  int *hit = mapped, *miss = absent, *kept = absent;
#pragma omp target enter data map(alloc : mapped)
#if __clang_major__ >= 23 // The linter is older.
#pragma omp target data use_device_ptr(fb_nullify : hit, miss) use_device_ptr(fb_preserve : kept)
#endif
  {
    CHECK_TRUE(hit == omp_get_mapped_ptr(mapped, omp_get_default_device()));
    CHECK_TRUE(miss == NULL && kept == absent);
  }
  CHECK_TRUE(isPresent(mapped));
#pragma omp target exit data map(release : mapped)
  CHECK_TRUE(!isPresent(mapped));
}

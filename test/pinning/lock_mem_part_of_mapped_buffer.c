// Locking is only an optimization: a buffer of which just a part is locked can
// still be mapped and copied as a whole.
//
// RUN: %compile-and-run

#include "check.h"

void *llvm_omp_target_lock_mem(void *ptr, size_t size, int device);
void llvm_omp_target_unlock_mem(void *ptr, int device);

int main(void) {
  REQUIRE_DEVICE();
  enum { N = 8192, PART = 1024 };
  int dev = omp_get_default_device();
  int *p = calloc(N, sizeof *p);
  int start[] = {N - PART, N / 2, 0};
  for (int r = 0; r < 3; r++) {
    CHECK(llvm_omp_target_lock_mem(p + start[r], PART * sizeof *p, dev), "the lock failed");
#pragma omp target map(tofrom : p[0 : N])
    for (int i = 0; i < N; i++)
      p[i] += i;
    for (int i = 0; i < N; i++)
      CHECK(p[i] == (r + 1) * i, "lock at %d: element %d is %d", start[r], i, p[i]);
    llvm_omp_target_unlock_mem(p + start[r], dev);
  }
}

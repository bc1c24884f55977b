// llvm_omp_target_lock_mem: a range inside a locked buffer shares its lock, a
// partial overlap is refused with NULL, and the last unlock ends the lock.
//
// RUN: %compile-and-run

#include "check.h"

void *llvm_omp_target_lock_mem(void *ptr, size_t size, int device);
void llvm_omp_target_unlock_mem(void *ptr, int device);

int main(void) {
  REQUIRE_DEVICE();
  enum { K = 4096 };
  int dev = omp_get_default_device();
  char *host = calloc(4, K);
  char *whole = llvm_omp_target_lock_mem(host + K, 2 * K, dev);
  CHECK(whole, "the first lock failed");
  char *inner = llvm_omp_target_lock_mem(host + K + 100, 200, dev);
  CHECK(inner == whole + 100, "an inner range did not share the lock");

  char *p = host + K;
  p[5] = 20;
#pragma omp target map(tofrom : p[0 : 2 * K])
  p[2 * K - 1] = p[5] + 1;
  CHECK(p[2 * K - 1] == 21, "mapping a locked buffer lost data");

  llvm_omp_target_unlock_mem(host + K + 100, dev);
  CHECK(!llvm_omp_target_lock_mem(host + 2 * K, 2 * K, dev),
        "an overlap past the end was accepted");
  CHECK(!llvm_omp_target_lock_mem(host, 2 * K, dev), "an overlap before the start was accepted");
  llvm_omp_target_unlock_mem(host + K, dev);
  CHECK(llvm_omp_target_lock_mem(host + 2 * K, 2 * K, dev),
        "the range is still locked after the last unlock");
  llvm_omp_target_unlock_mem(host + 2 * K, dev);
}

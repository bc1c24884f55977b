// Device, host and shared allocations are usable where they should be, directly and through
// libomp's allocators.
//
// RUN: %compile-and-run

#include "check.h"

#define DECLARE_KIND(kind)                                                                         \
  void *llvm_omp_target_alloc_##kind(size_t, int);                                                 \
  void llvm_omp_target_free_##kind(void *, int);
DECLARE_KIND(device)
DECLARE_KIND(host)
DECLARE_KIND(shared)

static void relay(int *fromHost, int *scratch, int *shared) {
  CHECK_TRUE(fromHost && scratch && shared);
  *fromHost = 20;
  *shared = 1;
#pragma omp target is_device_ptr(fromHost, scratch, shared)
  *scratch = *fromHost + *shared;
#pragma omp target is_device_ptr(scratch, shared)
  *shared = 2 * *scratch;
  CHECK_EQ(*shared, 42);
}

int main(void) {
  REQUIRE_DEVICE();
  int device = omp_get_default_device();
  for (size_t size = 4; size <= 4 << 20; size *= 32) {
    int *host = llvm_omp_target_alloc_host(size, device);
    int *scratch = llvm_omp_target_alloc_device(size, device);
    int *shared = llvm_omp_target_alloc_shared(size, device);
    relay(host, scratch, shared);
    llvm_omp_target_free_host(host, device);
    llvm_omp_target_free_device(scratch, device);
    llvm_omp_target_free_shared(shared, device);
  }

  int *host = omp_alloc(4, llvm_omp_target_host_mem_alloc);
  int *scratch = omp_alloc(4, llvm_omp_target_device_mem_alloc);
  int *shared = omp_alloc(4, llvm_omp_target_shared_mem_alloc);
  relay(host, scratch, shared);
  omp_free(host, llvm_omp_target_host_mem_alloc);
  omp_free(scratch, llvm_omp_target_device_mem_alloc);
  omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

// A mapping larger than 4 GiB, addresses deep inside it, and one copy of more than
// 2 GiB all work: no size or offset is cut to 32 bits.
//
// UNSUPPORTED: sanitizer || (amdgpu && fake-gpu)
// REASON: These gigabytes are slow there, and the fake CUDA driver covers the shared staging code.
//
// RUN: %compile-and-run

#include "check.h"

#include <sys/mman.h>

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device(), host = omp_get_initial_device();
  size_t gib = (size_t)1 << 30, size = 4 * gib + 65536, far = 4 * gib + 16;
  size_t start = 2 * gib - 4096, length = size - start;
  char *p =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(p != MAP_FAILED, "cannot reserve address space");
  madvise(p, size, MADV_HUGEPAGE);
#pragma omp target enter data map(alloc : p[0 : size])
  char *base = omp_get_mapped_ptr(p, dev);
  CHECK(base && omp_get_mapped_ptr(p + far, dev) == base + far, "wrong address past 4 GiB");

  p[start] = 1, p[far] = 2, p[size - 1] = 4;
#pragma omp target update to(p[start : length])
#pragma omp target
  p[far + 1] = p[start] + p[far] + p[size - 1];
  char sum = 0;
  CHECK(!omp_target_memcpy(&sum, base, 1, 0, far + 1, host, dev) && sum == 7, "memcpy read %d",
        sum);
#pragma omp target update from(p[far + 1 : 1])
  CHECK(p[far + 1] == 7, "update read %d", p[far + 1]);
#pragma omp target exit data map(delete : p[0 : size])
  CHECK(!isPresent(p + far), "still mapped");
}

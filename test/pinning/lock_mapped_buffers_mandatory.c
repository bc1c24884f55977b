// With every mapped buffer locked automatically, valid programs still work:
// variables, associated pointers, pinned allocations, all devices, many threads.
//
// RUN: %compile
// RUN: env LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS=mandatory %run %t

#include "check.h"

void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *ptr, int device);

enum { N = 300 };
int step = 2;
#pragma omp declare target enter(step)

static void advance(int *p, int n, int dev) {
  int before = p[n - 1];
#pragma omp target map(tofrom : p[0 : n]) device(dev)
  p[n - 1] += omp_is_initial_device() ? 0 : step;
  CHECK(p[n - 1] == before + 2, "device %d: wrong result", dev);
}

int main(void) {
  int devices = omp_get_num_devices();
  CHECK(devices > 0, "no device");
  static int plain[8][N], common[N];
  for (int d = 0; d < devices; d++) {
    int *pinned = llvm_omp_target_alloc_host(N * sizeof(int), d);
    CHECK(pinned, "device %d: no pinned memory", d);
    memset(pinned, 0, N * sizeof(int));
    advance(pinned + 10, 20, d);
    advance(pinned, N, d);
    llvm_omp_target_free_host(pinned, d);

    void *storage = omp_target_alloc(sizeof plain[0], d);
    CHECK(!omp_target_associate_ptr(plain[0], storage, sizeof plain[0], 0, d),
          "device %d: associate failed", d);
    CHECK(!omp_target_disassociate_ptr(plain[0], d), "device %d: disassociate failed", d);
    omp_target_free(storage, d);
    advance(plain[0], N / 2, d);
    advance(plain[0], N, d);
  }
#pragma omp parallel for num_threads(8)
  for (int t = 0; t < 8; t++)
    for (int r = 0; r < 2000; r++) {
#pragma omp target data map(to : common) device(r % devices)
      advance(plain[t], 1 + r % N, r % devices);
    }
}

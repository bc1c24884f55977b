// Each kind of memory comes from a pool that the right parties can reach, and a full GPU recovers.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr %t

#include "Inputs/rocr.h"

void *llvm_omp_target_alloc_host(size_t, int);
void *llvm_omp_target_alloc_shared(size_t, int);
void llvm_omp_target_free_host(void *, int);
void llvm_omp_target_free_shared(void *, int);

static void hostAndGpuShare(int *value, int device) {
  *value = 41;
  addOne(value, device);
  CHECK_EQ(*value, 42);
}

static void useDeviceMemory(int device) {
  int value = 41, host = omp_get_initial_device();
  int *cell = omp_target_alloc(sizeof value, device);
  CHECK_EQ(omp_target_memcpy(cell, &value, sizeof value, 0, 0, device, host), 0);
  addOne(cell, device);
  CHECK_EQ(omp_target_memcpy(&value, cell, sizeof value, 0, 0, host, device), 0);
  CHECK_EQ(value, 42);
  omp_target_free(cell, device);
}

// Returns how many blocks there was room for. Their pages are never touched.
static int fill(int device, size_t blockSize) {
  enum { kMost = 64 };
  void *blocks[kMost];
  int count = 0;
  while ((blocks[count] = omp_target_alloc(blockSize, device)))
    CHECK_TRUE(++count < kMost);
  CHECK_TRUE(fakeKfdCount(kFakeKfdDeviceBytes) >= (long)(count * blockSize));
  for (int i = 0; i < count; i++)
    omp_target_free(blocks[i], device);
  return count;
}

int main(void) {
  for (int device = 0; device < gpuCount(); device++) {
    useDeviceMemory(device);
    int *host = llvm_omp_target_alloc_host(sizeof(int), device);
    int *shared = llvm_omp_target_alloc_shared(sizeof(int), device);
    hostAndGpuShare(host, device);
    hostAndGpuShare(shared, device);
    llvm_omp_target_free_host(host, device);
    llvm_omp_target_free_shared(shared, device);
  }

  int last = gpuCount() - 1;
  int gibibytes = machineHas("mi250")    ? 64
                  : machineHas("mi300a") ? 96
                  : machineHas("mi300x") ? 192
                                         : 24;
  CHECK_TRUE(omp_target_alloc((size_t)1 << 40, last) == NULL);
  CHECK_EQ(fill(last, (size_t)5 << 30), gibibytes / 5);
  CHECK_EQ(fill(last, (size_t)7 << 30), gibibytes / 7);
  useDeviceMemory(last);
}

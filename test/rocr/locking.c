// Locked memory is copied in place, reached by kernels through the address that locking returns,
// and let go again. With HSA_USE_SVM=0, as on older kernels, that is another address than the
// host's.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t
// RUN: %on-rocr %t
// RUN: %on-rocr env HSA_USE_SVM=0 %t

#include "Inputs/rocr.h"

void *llvm_omp_target_lock_mem(void *, size_t, int);
void llvm_omp_target_unlock_mem(void *, int);

enum { kCount = 100000, kBytes = kCount * sizeof(int) };

static void roundTrip(int *values, int device) {
  for (int i = 0; i < kCount; i++)
    values[i] = i + device;
#pragma omp target enter data map(to : values[0 : kCount]) device(device)
  memset(values, 0, kBytes);
#pragma omp target exit data map(from : values[0 : kCount]) device(device)
  for (int i = 0; i < kCount; i++)
    CHECK_EQ(values[i], i + device);
}

int main(void) {
  int *values = (int *)malloc(kBytes + 64) + 3; // It starts and ends inside a page.
  int last = gpuCount() - 1;
  roundTrip(values, 0);
  roundTrip(values, last);
  long before = fakeKfdCount(kFakeKfdLockedBuffers);

  int *alias = llvm_omp_target_lock_mem(values, kBytes, 0);
  CHECK_EQ(alias != values, getenv("HSA_USE_SVM") != NULL);
  roundTrip(values, 0);
  addOne(alias + 7, 0);
  CHECK_EQ(values[7], 8);

  // The second lock outlives the first.
  alias = llvm_omp_target_lock_mem(values, kBytes, last);
  llvm_omp_target_unlock_mem(values, 0);
  roundTrip(values, last);
  addOne(alias + 7, last);
  CHECK_EQ(values[7], 8 + last);
  llvm_omp_target_unlock_mem(values, last);
  CHECK_EQ(fakeKfdCount(kFakeKfdLockedBuffers), before);
  roundTrip(values, 0);
}

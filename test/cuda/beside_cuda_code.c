// Two GPUs, used by OpenMP and by the program's own CUDA calls at once.
//
// REQUIRES: cuda && fake-gpu && ferry
// REASON: It needs two GPUs, and counts the fake CUDA driver's objects.
//
// RUN: %compile -L%drivers -lcuda
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_CONTEXT=strict %run %t
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_MODE=threads FAKE_DRIVER_TRACE=1 \
// RUN:   LIBOMPTARGET_STACK_SIZE=4K LIBOMPTARGET_HEAP_SIZE=1M %run %t 2>&1 | FileCheck %s
//
// The second registration is refused, so Ferry's is made for reading only.
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_FAIL=cuMemHostRegister_v2:2=1 %run %t

// CHECK: limit 0 is 4096
// CHECK: limit 2 is 1048576

#include "check.h"

long fakeDriverCount(const char *name);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemcpyDtoH_v2(void *to, void *from, size_t size);
int cuMemHostRegister_v2(void *address, size_t size, unsigned flags);
int cuMemHostUnregister(void *address);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_shared(void *address, int device);
void *llvm_omp_target_lock_mem(void *address, size_t size, int device);
void llvm_omp_target_unlock_mem(void *address, int device);

enum { kCount = 50000, kAlreadyRegistered = 712 };
static int numbers[kCount];

static int numberOf(int device) {
  int number = -1;
#pragma omp target map(from : number) device(device)
  number = omp_get_device_num();
  return number;
}

static void incrementOn(int device) {
  int before = numbers[0];
#pragma omp target map(tofrom : numbers) device(device)
  for (int i = 0; i < kCount; i++)
    numbers[i]++;
  for (int i = 0; i < kCount; i++)
    CHECK_EQ(numbers[i], before + 1);
}

static void onlyDevicesInUseHaveAContext(void) {
  CHECK_EQ(omp_get_num_devices(), 2);
  CHECK_EQ(fakeDriverCount("contexts"), 0);
  CHECK_EQ(numberOf(1), 1);
  CHECK_EQ(fakeDriverCount("contexts"), 1);
  CHECK_EQ(numberOf(0), 0);
}

static void pointersWorkInThePrimaryContext(void) {
  int *first = omp_target_alloc(sizeof(int), 0), *second = omp_target_alloc(sizeof(int), 1);
  void *context = NULL;
  CHECK_EQ(cuDevicePrimaryCtxRetain(&context, 1), 0);
  CHECK_EQ(cuCtxSetCurrent(context), 0);
#pragma omp target is_device_ptr(first) device(0)
  *first = 77;
  CHECK_EQ(cuCtxSetCurrent(NULL), 0);
  CHECK_EQ(omp_target_memcpy(second, first, sizeof(int), 0, 0, 1, 0), 0);
  int value = 0;
  CHECK_EQ(cuCtxSetCurrent(context), 0);
  CHECK_EQ(cuMemcpyDtoH_v2(&value, second, sizeof value), 0);
  CHECK_EQ(value, 77);
  omp_target_free(first, 0);
  omp_target_free(second, 1);
}

static void partlyPinnedArraysAreCopied(void) {
  int *theirs = &numbers[1001], *ours = &numbers[30001];
  CHECK_EQ(cuMemHostRegister_v2(theirs, 4000, 1), 0);
  CHECK_TRUE(llvm_omp_target_lock_mem(ours, 9000, 0));
  CHECK_EQ(cuMemHostRegister_v2(ours, 4, 1), kAlreadyRegistered);
  incrementOn(0);
  incrementOn(1);
  llvm_omp_target_unlock_mem(ours, 0);
  CHECK_EQ(cuMemHostRegister_v2(ours, 4, 1), 0);
  CHECK_EQ(cuMemHostUnregister(ours), 0);

  // Ferry never unpins what it did not pin.
  CHECK_TRUE(llvm_omp_target_lock_mem(theirs, 400, 0));
  llvm_omp_target_unlock_mem(theirs, 0);
  CHECK_EQ(cuMemHostUnregister(theirs), 0);
}

// The first region can end only while the second runs.
static void nowaitRegionsOverlap(void) {
  int *flag = llvm_omp_target_alloc_shared(sizeof *flag, 0);
  *flag = 0;
#pragma omp target is_device_ptr(flag) nowait device(0)
  {
    __atomic_fetch_add(flag, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(flag, __ATOMIC_RELAXED) < 2) {
    }
  }
#pragma omp target is_device_ptr(flag) nowait device(0)
  {
    __atomic_fetch_add(flag, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(flag, __ATOMIC_RELAXED) < 2) {
    }
  }
#pragma omp taskwait
  CHECK_EQ(*flag, 2);
  llvm_omp_target_free_shared(flag, 0);
}

int main(void) {
  onlyDevicesInUseHaveAContext();
  pointersWorkInThePrimaryContext();
  partlyPinnedArraysAreCopied();
  nowaitRegionsOverlap();
}

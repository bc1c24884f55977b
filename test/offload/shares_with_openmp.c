// OpenMP and the ol* API use the same devices: memory and locks of one are known to the other, and
// olShutDown leaves OpenMP's alone.
// RUN: %compile %link-ferry -lFerryOffload && %run %t
// REQUIRES: ferry
// REASON: LLVM's two libraries share nothing.
#include "Inputs/ol_check.h"

const char *omp_get_uid_from_device(int);
void *llvm_omp_target_lock_mem(void *, size_t, int);
void llvm_omp_target_unlock_mem(void *, int);

static ol_device_handle_t olDevice(int number) {
  char uid[100];
  for (int i = 0; i < deviceCount; i++) {
    OK(olGetDeviceInfo(devices[i], OL_DEVICE_INFO_UID, sizeof uid, uid));
    if (strcmp(uid, omp_get_uid_from_device(number)) == 0)
      return devices[i];
  }
  CHECK(0, "device %d is not listed", number);
}

int main(void) {
  REQUIRE_DEVICE();
  startOl();
  int number = omp_get_default_device(), value = 20;
  ol_device_handle_t device = olDevice(number);

  int *fromOl = allocate(device, OL_ALLOC_TYPE_DEVICE, sizeof(int));
  int *fromOpenMp = omp_target_alloc(sizeof(int), number);
  OK(olMemcpy(NULL, fromOl, device, &value, host, sizeof value));
#pragma omp target is_device_ptr(fromOl, fromOpenMp)
  *fromOpenMp = *fromOl + 1;
  OK(olMemcpy(NULL, &value, host, fromOpenMp, device, sizeof value));
  CHECK_EQ(value, 21);
  FAILS(olMemFree(fromOpenMp), INVALID_ARGUMENT, "did not come from");

  static _Alignas(4096) char buffer[4096];
  char *locked = llvm_omp_target_lock_mem(buffer, sizeof buffer, number);
  void *pinned;
  OK(olMemUnregister(device, buffer, 0)); // This API has no user there to remove.
  OK(olMemRegister(device, buffer + 16, 16, 0, &pinned));
  CHECK_TRUE(locked && pinned == locked + 16);
  OK(olShutDown());

  OK(olInit());
  OK(olMemRegister(device, buffer, 1, 0, &pinned));
  CHECK_TRUE(pinned == locked);
  OK(olMemUnregister(device, buffer, 0));
  llvm_omp_target_unlock_mem(buffer, number);
  OK(olMemRegister(device, buffer, 1, 0, &pinned));
  CHECK_TRUE(!pinned);
#pragma omp target is_device_ptr(fromOpenMp) map(from : value)
  value = *fromOpenMp + 1;
  CHECK_EQ(value, 22);
}

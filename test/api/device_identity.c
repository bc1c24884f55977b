// Each device has a UID that leads back to it, and can be described.
// RUN: %compile %link-ferry
// RUN: %run %t | FileCheck %s
// CHECK: uid of 0 is [[UID:.+]]
// CHECK: Device 0
// CHECK: UID {{ *}}[[UID]]
// CHECK: Memory {{.*}}iB
// REQUIRES: ferry
// REASON: The description is in Ferry's own format.
#include "check.h"

int omp_get_device_from_uid(const char *);
const char *omp_get_uid_from_device(int);
int __tgt_print_device_info(int64_t);
size_t omp_get_gprivate_limit(int, int);

int main(void) {
  REQUIRE_DEVICE();
  enum { kInitialDevice = -1, kInvalidDevice = -2 };
  int host = omp_get_initial_device();
  for (int device = 0; device <= host; device++) {
    char copy[100];
    strcpy(copy, omp_get_uid_from_device(device));
    CHECK_EQ(omp_get_device_from_uid(copy), device);
  }
  CHECK_EQ(strcmp(omp_get_uid_from_device(host), "HOST"), 0);
  CHECK_EQ(strcmp(omp_get_uid_from_device(kInitialDevice), "HOST"), 0);
  CHECK_TRUE(!omp_get_uid_from_device(kInvalidDevice));
  CHECK_EQ(omp_get_device_from_uid("no such device"), kInvalidDevice);
  CHECK_EQ(omp_get_device_from_uid(NULL), kInvalidDevice);
  CHECK_TRUE(omp_get_gprivate_limit(0, 0) >= 48 << 10);
  CHECK_EQ(omp_get_gprivate_limit(host, 0), 0);
  printf("uid of 0 is %s\n", omp_get_uid_from_device(0));
  CHECK_EQ(__tgt_print_device_info(0), 1);
}

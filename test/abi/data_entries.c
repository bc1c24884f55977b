// Map entries that only flang emits, by hand because it cannot build for a GPU here.
//
// RUN: %compile-and-run

#include "check.h"
#include "compiler_abi.h"

static void *deviceAddress(void *host) {
  return omp_get_mapped_ptr(host, omp_get_default_device());
}

static void readDeviceCopy(void *to, void *host, size_t size) {
  int device = omp_get_default_device();
  CHECK_EQ(omp_target_memcpy(to, deviceAddress(host), size, 0, 0, omp_get_initial_device(), device),
           0);
}

struct Array { // A Fortran descriptor.
  int *base;
  long shape[5];
};

// ATTACH wider than a pointer translates the address and refreshes the rest.
static void attachDescriptor(void) {
  int data[4] = {0};
  struct Array array = {NULL, {0}}, seen;
  struct Item holder = {&array, &array, sizeof array, TO};
  struct Item pointee = {data, data, sizeof data, TO};
  struct Item attach = {&array, data, sizeof array, ATTACH};
  ENTER(holder);
  array = (struct Array){data, {1, 2, 3, 4, 5}};
  ENTER(pointee, attach);
  readDeviceCopy(&seen, &array, sizeof seen);
  CHECK_TRUE(seen.base == deviceAddress(data) && seen.shape[4] == 5);
  UPDATE(holder);
  readDeviceCopy(&seen, &array, sizeof seen);
  CHECK_TRUE(seen.base == deviceAddress(data));

  // With both already present, only ALWAYS attaches again.
  array.base = data + 1;
  ENTER({&array, data + 1, sizeof array, ATTACH});
  readDeviceCopy(&seen, &array, sizeof seen);
  CHECK_TRUE(seen.base == deviceAddress(data));
  ENTER({&array, data + 1, sizeof array, ATTACH | ALWAYS});
  readDeviceCopy(&seen, &array, sizeof seen);
  CHECK_TRUE(seen.base == deviceAddress(data + 1));

  LEAVE({&array, &array, sizeof array, FROM}, pointee);
  CHECK_TRUE(array.base == data + 1 && array.shape[4] == 5);
  CHECK_TRUE(!isPresent(&array) && !isPresent(data));
}

// flang 22's allocatable has a member of size zero, and copies the pointer before attaching it.
static void flangAllocatable(void) {
  int data[4] = {1, 2, 3, 4}, last = 0;
  struct Array d = {data, {1, 2, 3, 4, 5}}, seen;
  struct Items items =
      ITEMS({&d, &d, 48, TARGET_PARAM}, {&d, &d, 0, MEMBER_OF(1) | ALWAYS | TO},
            {&d, d.shape, 40, MEMBER_OF(1) | ALWAYS | TO}, {&d, &d, 8, MEMBER_OF(1) | TO | FROM},
            {&d, data, sizeof data, MEMBER_OF(1) | PTR_AND_OBJ | TO | FROM});
  dataCall(__tgt_target_data_begin_mapper, items);
  readDeviceCopy(&seen, &d, sizeof seen);
  readDeviceCopy(&last, &data[3], sizeof last);
  CHECK_TRUE(seen.base == deviceAddress(data) && seen.shape[4] == 5 && last == 4);
  data[3] = 0;
  dataCall(__tgt_target_data_end_mapper, items);
  CHECK_TRUE(d.base == data && data[3] == 4 && !isPresent(&d) && !isPresent(data));
}

int main(void) {
  REQUIRE_DEVICE();
  attachDescriptor();
  flangAllocatable();
}

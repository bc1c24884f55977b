// Map entries that only clang 23 or flang emit.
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

// cube[1:2:2][1:2:2][3:2] and line[2:3:4], with offsets in bytes.
static void byteOffsetStrides(void) {
  int cube[4][5][6], line[16];
  memset(cube, 0xff, sizeof cube);
  memset(line, 0xff, sizeof line);
  ENTER({cube, cube, sizeof cube, TO}, {line, line, sizeof line, TO});
  memset(cube, 0, sizeof cube);
  memset(line, 0, sizeof line);
  uint64_t box[][3] = {{120, 2, 240}, {24, 2, 48}, {12, 2, 4}, {0, 4, 1}};
  uint64_t comb[][3] = {{8, 3, 16}, {0, 4, 1}};
  UPDATE({cube, box, 4, FROM | NON_CONTIG}, {line, comb, 2, FROM | NON_CONTIG});
  for (int i = 0; i < 120; i++) {
    int p = i / 30, r = i / 6 % 5, c = i % 6;
    CHECK_EQ(cube[p][r][c], -(p % 2 && r % 2 && (c == 3 || c == 4)));
  }
  for (int i = 0; i < 16; i++)
    CHECK_EQ(line[i], -(i == 2 || i == 6 || i == 10));
  LEAVE({cube, cube, sizeof cube, 0}, {line, line, sizeof line, 0});
}

static void nullifyOnMiss(void) {
  int mapped[2], absent[2];
  ENTER({mapped, mapped, sizeof mapped, 0});
  struct Item hit = {mapped, mapped, 0, RETURN_PARAM | FB_NULLIFY};
  struct Item miss = {absent, absent, 0, RETURN_PARAM | FB_NULLIFY};
  struct Item keep = {absent, absent, 0, RETURN_PARAM};
  struct Items after = ENTER(hit, miss, keep);
  CHECK_TRUE(after.bases[0] == deviceAddress(mapped));
  CHECK_TRUE(after.bases[1] == NULL && after.bases[2] == absent);
  LEAVE(hit, miss, keep);
  CHECK_TRUE(isPresent(mapped));
  LEAVE({mapped, mapped, sizeof mapped, 0});
  CHECK_TRUE(!isPresent(mapped));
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
  byteOffsetStrides();
  nullifyOnMiss();
  attachDescriptor();
  flangAllocatable();
}

// Null, huge, overflowing and foreign arguments to the omp_* and llvm_omp_* routines are refused
// with a message, and leave the data that was on the device as it was.
// RUN: %compile %link-ferry && %run %t
// REQUIRES: ferry
// UNSUPPORTED: checking
// REASON: LLVM checks few of these, and the checker counts them as errors.
#include "Inputs/refusals.h"

#include <limits.h>

void *llvm_omp_target_alloc_device(size_t, int), *llvm_omp_target_alloc_host(size_t, int),
    *llvm_omp_target_alloc_shared(size_t, int), *llvm_omp_target_lock_mem(void *, size_t, int);
void llvm_omp_target_free_device(void *, int), llvm_omp_target_free_host(void *, int),
    llvm_omp_target_free_shared(void *, int), llvm_omp_target_unlock_mem(void *, int);
const char *omp_get_uid_from_device(int);
int omp_get_device_from_uid(const char *);
size_t omp_get_gprivate_limit(int, int);

enum { kBytes = 64 };
static const size_t kHuge[] = {(size_t)1 << 60, SIZE_MAX / 2 + 1, SIZE_MAX - 4095, SIZE_MAX};
static char *const kTop = (char *)UINTPTR_MAX;
static const size_t kOne[] = {1, 1}, kZero[] = {0, 0};
static char mapped[kBytes], buffer[kBytes], *block;
static int device, host;

static void badDevice(int bad) {
  const char *words = "out of range";
  FATAL(words, omp_target_alloc(8, bad));
  FATAL(words, omp_target_free(buffer, bad));
  FATAL(words, llvm_omp_target_lock_mem(buffer, 8, bad));
  FATAL(words, llvm_omp_target_unlock_mem(buffer, bad));
  FATAL(words, omp_target_is_present(buffer, bad));
  FATAL(words, omp_target_is_accessible(buffer, 8, bad));
  FATAL(words, omp_get_mapped_ptr(buffer, bad));
  FATAL(words, omp_target_associate_ptr(buffer, buffer, 8, 0, bad));
  FATAL(words, omp_target_disassociate_ptr(buffer, bad));
  FATAL(words, omp_target_memcpy(buffer, buffer, 8, 0, 0, bad, -1));
  FATAL(words, omp_target_memcpy_async(buffer, buffer, 8, 0, 0, -1, bad, 0, NULL));
  FATAL(words,
        omp_target_memcpy_rect(buffer, buffer, 1, 1, kOne, kZero, kZero, kOne, kOne, bad, -1));
  FATAL(words, omp_target_memset(buffer, 0, 8, bad));
  FATAL(words, omp_get_uid_from_device(bad));
  FATAL(words, omp_get_gprivate_limit(bad, 0));
}

static void badAllocations(void) {
  void *(*const allocators[])(size_t, int) = {omp_target_alloc, llvm_omp_target_alloc_device,
                                              llvm_omp_target_alloc_host,
                                              llvm_omp_target_alloc_shared};
  void (*const frees[])(void *, int) = {omp_target_free, llvm_omp_target_free_device,
                                        llvm_omp_target_free_host, llvm_omp_target_free_shared};
  for (int kind = 0; kind < 4; kind++) {
    for (int i = 0; i < 4; i++)
      CHECK_TRUE(!allocators[kind](kHuge[i], device) && !allocators[kind](kHuge[i], host));
    frees[kind](NULL, device);
    void *foreign[] = {buffer, block + 16, omp_get_mapped_ptr(mapped, device), kTop, kTop - 15};
    for (int i = 0; i < 5; i++)
      REFUSED((frees[kind](foreign[i], device), 1), "nothing was freed");
  }
  REFUSED((omp_target_free(block, host), 1), "free it there");
}

static void badCopies(void) {
  REFUSED(omp_target_memcpy(NULL, buffer, 8, 0, 0, device, host), "null");
  REFUSED(omp_target_memcpy_async(block, NULL, 8, 0, 0, device, host, 0, NULL), "null");
  REFUSED(!omp_target_memset(NULL, 0, 8, device), "null");
  REFUSED(omp_target_memcpy(kTop, buffer, 8, 0, 0, device, host), "end of memory");
  void *copy = omp_get_mapped_ptr(mapped, device);
  for (int i = 0; i < 4; i++) {
    size_t huge = kHuge[i];
    REFUSED(omp_target_memcpy(copy, buffer, huge, 0, 0, device, host), "end of memory");
    REFUSED(omp_target_memcpy(copy, buffer, 8, huge, 0, device, host), "end of memory");
    REFUSED(omp_target_memcpy(buffer, mapped, 8, 0, huge, host, host), "end of memory");
    REFUSED(omp_target_memset(copy, 0, huge, device), "end of memory");
    REFUSED(omp_target_memset_async(copy, 0, huge, device, 0, NULL), "end of memory");
  }
  REFUSED(omp_target_memcpy(block, buffer, kBytes, 1, 0, device, host), "has 64 bytes");
  REFUSED(omp_target_memcpy(buffer, block, 1 << 30, 0, 0, host, device), "has 64 bytes");
  REFUSED(omp_target_memset(block, 0, kBytes + 1, device), "has 64 bytes");
  omp_depend_t unset = NULL;
  REFUSED(omp_target_memcpy_async(block, buffer, 8, 0, 0, device, host, -1, &unset), "negative");
  REFUSED(omp_target_memcpy_async(block, buffer, 8, 0, 0, device, host, INT_MAX, NULL), "null");
  REFUSED(omp_target_memset_async(block, 0, 8, device, 1, &unset), "not initialised");
}

static int rectangle(size_t element, int count, const size_t *volume, const size_t *offsets,
                     const size_t *shape) {
  return omp_target_memcpy_rect(block, buffer, element, count, volume, offsets, kZero, shape, shape,
                                device, host) &&
         omp_target_memcpy_rect_async(buffer, block, element, count, volume, kZero, offsets, shape,
                                      shape, host, device, 0, NULL);
}

static void badRectangles(void) {
  const size_t square[] = {8, 8}, tall[] = {9, 8}, wide[] = {8, 9};
  REFUSED(rectangle(1, 2, NULL, kZero, square), "null");
  REFUSED(rectangle(1, 2, kOne, NULL, square), "null");
  REFUSED(rectangle(1, 2, kOne, kZero, NULL), "null");
  REFUSED(rectangle(0, 2, kOne, kZero, square), "at least 1");
  REFUSED(rectangle(1, INT_MIN, kOne, kZero, square), "at least 1");
  REFUSED(rectangle(1, 2, wide, kZero, square), "do not fit");
  REFUSED(rectangle(1, 2, tall, kZero, square), "has 64 bytes");
  for (int i = 0; i < 4; i++) {
    const size_t outer[] = {kHuge[i], 1}, inner[] = {0, kHuge[i]}, both[] = {kHuge[i], kHuge[i]};
    REFUSED(rectangle(kHuge[i], 2, square, kZero, square), "end of memory");
    REFUSED(rectangle(1, 2, outer, kZero, square), "end of memory");
    REFUSED(rectangle(1, 2, kOne, outer, square), "end of memory");
    REFUSED(rectangle(1, 2, both, kZero, both), "end of memory");
    REFUSED(rectangle(1, 2, kOne, inner, square), "do not fit");
  }
}

static void badAssociationsAndLocks(void) {
  REFUSED(omp_target_associate_ptr(NULL, block, 8, 0, device), "null");
  REFUSED(omp_target_associate_ptr(buffer, NULL, 8, 0, device), "null");
  REFUSED(omp_target_associate_ptr(buffer, block, 8, 0, host), "no mappings");
  REFUSED(omp_target_associate_ptr(mapped + 1, block, 8, 0, device), "mapped already");
  REFUSED(omp_target_associate_ptr(buffer, block, kBytes, 1, device), "has 64 bytes");
  for (int i = 0; i < 4; i++) {
    REFUSED(omp_target_associate_ptr(buffer, block, kHuge[i], 0, device), "end of memory");
    REFUSED(omp_target_associate_ptr(buffer, block, 8, kHuge[i], device), "end of memory");
    REFUSED(!llvm_omp_target_lock_mem(buffer, kHuge[i], device), "not a range");
  }
  CHECK_TRUE(!omp_target_is_accessible(buffer, SIZE_MAX, device));
  REFUSED(!llvm_omp_target_lock_mem(NULL, 8, device), "not a range");
  void *foreign[] = {NULL, buffer, kTop, kTop - 1};
  for (int i = 0; i < 4; i++) {
    CHECK_TRUE(!isPresent(foreign[i]) && !omp_get_mapped_ptr(foreign[i], device));
    REFUSED(omp_target_disassociate_ptr(foreign[i], device), "no association");
    REFUSED((llvm_omp_target_unlock_mem(foreign[i], device), 1), "not locked");
  }
  REFUSED(omp_target_disassociate_ptr(mapped, device), "no association");
}

static void badInterops(void) {
  omp_interop_t object = omp_interop_none;
  int code = 0;
#pragma omp interop init(targetsync : object)
  CHECK_TRUE(!omp_get_interop_int(object, (omp_interop_property_t)INT_MIN, &code));
  CHECK_EQ(code, omp_irc_out_of_range);
  CHECK_TRUE(!omp_get_interop_rc_desc(object, (omp_interop_rc_t)INT_MAX));
  omp_interop_t foreign[] = {omp_interop_none, object, buffer, kTop};
#pragma omp interop destroy(object)
  for (int i = 0; i < 4; i++) {
    CHECK_TRUE(!omp_get_interop_int(foreign[i], omp_ipr_vendor, &code) && code == omp_irc_empty);
    CHECK_TRUE(!omp_get_interop_ptr(foreign[i], omp_ipr_targetsync, NULL));
    CHECK_TRUE(!omp_get_interop_str(foreign[i], omp_ipr_vendor_name, NULL));
    CHECK_TRUE(!omp_get_interop_name(foreign[i], omp_ipr_vendor));
    CHECK_TRUE(!omp_get_interop_type_desc(foreign[i], omp_ipr_vendor));
  }
}

int main(void) {
  badDevice(INT_MAX);
  FATAL("out of range", omp_target_alloc(8, INT_MIN));
  REQUIRE_DEVICE();
  device = omp_get_default_device(), host = omp_get_initial_device();
  CHECK_TRUE(omp_get_device_from_uid(NULL) == -2 && omp_get_device_from_uid("CPU-99") == -2);
  block = omp_target_alloc(kBytes, device);
  omp_target_memset(block, 1, kBytes, device);
  memset(mapped, 2, kBytes);
#pragma omp target enter data map(to : mapped)
  memset(mapped, 0, kBytes);

  badAllocations();
  badCopies();
  badRectangles();
  badAssociationsAndLocks();
  badInterops();

#pragma omp taskwait
#pragma omp target exit data map(from : mapped)
  for (int i = 0; i < kBytes; i++)
    CHECK(mapped[i] == 2 && buffer[i] == 0, "byte %d has changed", i);
  CHECK_EQ(omp_target_memcpy(buffer, block, kBytes, 0, 0, host, device), 0);
  for (int i = 0; i < kBytes; i++)
    CHECK_EQ(buffer[i], 1);
  omp_target_free(block, device);
}

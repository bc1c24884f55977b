// The limits in docs/limits.md, with 1 GiB of addresses and 20 s of processor time. What has no
// limit is tried at a size that a quadratic step could not finish in that time.
// RUN: %compile %link-ferry -lFerryOffload
// RUN: env MALLOC_ARENA_MAX=1 OMP_NUM_THREADS=2 prlimit --as=1073741824 --cpu=20 %run %t
// REQUIRES: ferry, host
// UNSUPPORTED: sanitizer, checking
// REASON: No plugin has a say in these limits, and sanitizers and the checker need more addresses.
#include "Inputs/refusals.h"

#include "../offload/Inputs/ol_check.h"
#include "compiler_abi.h"

enum { kMany = 200000 };
static char bytes[1 << 17];

// Every second byte, in `dimensions` dimensions of two.
static void updateInDimensions(int dimensions) {
  int64_t records[17][3] = {{0}};
  for (int i = 0; i < dimensions; i++)
    records[i][1] = 2, records[i][2] = 1 << (dimensions - i);
  records[dimensions][1] = records[dimensions][2] = 1;
  UPDATE({bytes, records, dimensions + 1, FROM | NON_CONTIG});
}

static void stridedDimensions(void) {
  memset(bytes, 1, sizeof bytes);
  ENTER({bytes, bytes, sizeof bytes, TO});
  memset(bytes, 0, sizeof bytes);
  FATAL("more than 15 dimensions", updateInDimensions(16));
  updateInDimensions(15);
  for (size_t i = 0; i < sizeof bytes; i++)
    CHECK_EQ(bytes[i], i % 2 == 0 && i < 1 << 16);
  LEAVE({bytes, bytes, sizeof bytes, 0});
}

static void rectangleDimensions(void) {
  static size_t ones[kMany], zeros[kMany];
  char from = 5, to = 0;
  CHECK_EQ(omp_target_memcpy_rect(&to, &from, 1, kMany, ones, zeros, zeros, ones, ones, -1, -1), 0);
  CHECK_EQ(to, 0);
  for (int i = 0; i < kMany; i++)
    ones[i] = 1;
  CHECK_EQ(omp_target_memcpy_rect(&to, &from, 1, kMany, ones, zeros, zeros, ones, ones, -1, -1), 0);
  CHECK_EQ(to, 5);
}

static void itemsInOneConstruct(void) {
  static int values[2 * kMany];
  static void *begins[kMany];
  static int64_t sizes[kMany], types[kMany];
  for (int i = 0; i < kMany; i++) {
    values[2 * i] = i;
    begins[i] = &values[2 * (i * 7919L % kMany)], sizes[i] = sizeof(int), types[i] = TO | FROM;
  }
  __tgt_target_data_begin_mapper(NULL, -1, kMany, begins, begins, sizes, types, NULL, NULL);
  memset(values, 0, sizeof values);
  __tgt_target_data_end_mapper(NULL, -1, kMany, begins, begins, sizes, types, NULL, NULL);
  for (int i = 0; i < kMany; i++)
    CHECK_TRUE(values[2 * i] == i && !isPresent(&values[2 * i]));
}

static void entriesInOneLibrary(void) {
  static uintptr_t entries[kMany][4];
  for (int i = 0; i < kMany; i++)
    entries[i][0] = (uintptr_t)entries[i], entries[i][1] = (uintptr_t)"kernel";
  static struct Descriptor library = {0, NULL, entries, entries + kMany};
  __tgt_register_lib(&library);
  FATAL("has no image",
        __tgt_target_kernel(NULL, -1, 0, 0, entries[kMany - 1], &(struct KernelArguments){3}));
}

static void moreThanThereIs(void) {
  size_t size = (size_t)2 << 30;
  CHECK_TRUE(!omp_target_alloc(size, 0));
  FATAL("2.0 GiB", ENTER({bytes, bytes, size, 0}));
}

static void liveHandles(void) {
  startOl();
  ol_queue_handle_t queue = newQueue(host);
  ol_event_handle_t event;
  for (int i = 0; i < 1 << 22; i++)
    OK(olCreateEvent(queue, &event));
  ol_event_handle_t extra;
  FAILS(olCreateEvent(queue, &extra), OUT_OF_RESOURCES, "which is the limit");
  OK(olDestroyEvent(event));
  OK(olCreateEvent(queue, &extra));
}

int main(void) {
  REQUIRE_DEVICE();
  stridedDimensions();
  rectangleDimensions();
  itemsInOneConstruct();
  entriesInOneLibrary();
  moreThanThereIs();
  liveHandles();
}

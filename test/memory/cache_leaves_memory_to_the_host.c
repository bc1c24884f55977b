// The CPU devices' caches hold what is in repeated use, and together only a small part of the room
// that the process has. Limits count even if they are set late.
//
// REQUIRES: host && ferry
// UNSUPPORTED: sanitizer || checking
// REASON: It reads the size of the process, which shows only what Ferry keeps for a CPU device. Sanitizers and the checker use memory of their own.
//
// RUN: %compile && %run %t address-space && %run %t data

#include "Inputs/usage.h"

#include <sys/resource.h>

static long start;
static long keptMib(void) { return addressSpaceMib() - start; }

static void emptyCaches(void) {
  for (int device = 0; device < kCpuDevices; device++)
    CHECK_EQ(omp_pause_resource(omp_pause_soft, device), 0);
}

static void changingSizesDoNotPileUp(void) {
  for (int uses = 1; uses <= 3; uses++) {
    for (size_t size = 8 * MIB; size < 100 * MIB; size += size / 40) {
      for (int use = 0; use < uses; use++)
        mapAndUnmap(size, 0);
      CHECK(keptMib() < (long)(size / MIB) + 16, "%ld MiB are kept while growing", keptMib());
    }
    emptyCaches();
    for (size_t size = 100 * MIB; size > 8 * MIB; size -= size / 40)
      for (int use = 0; use < uses; use++) {
        mapAndUnmap(size, 0);
        CHECK(keptMib() < 116, "%ld MiB are kept while shrinking", keptMib());
      }
    emptyCaches();
  }
}

static void onlyRepeatedUseKeepsALargeBlock(void) {
  mapAndUnmap(100 * MIB, 0);
  CHECK(keptMib() < 8, "%ld MiB are kept after one use", keptMib());
  REPEAT_UNTIL(keptMib() >= 100, mapAndUnmap(100 * MIB, 0));
  emptyCaches();
}

static void limitHolds(int resource) {
  size_t used = processStatus(resource == RLIMIT_AS ? "VmSize:" : "VmData:") * 1024;
  CHECK_EQ(setrlimit(resource, &(struct rlimit){used + 800 * MIB, used + 800 * MIB}), 0);
  for (int round = 0; round < 4; round++)
    for (int device = 0; device < kCpuDevices; device++)
      for (size_t size = 20 * MIB; size < 400 * MIB; size *= 2)
        mapAndUnmap(size, device);
  void *volatile large = malloc(680 * MIB);
  CHECK(large, "%ld MiB are kept, with nothing mapped", keptMib());
  free(large);

  // What one device has cached is there for the others, and for the host.
  for (int device = 1; device <= kCpuDevices; device++) {
    REPEAT_UNTIL(keptMib() >= 80, mapAndUnmap(80 * MIB, 0));
    void *most = omp_target_alloc(725 * MIB, device);
    CHECK(most, "device %d cannot have the memory that device 0 keeps", device);
    omp_target_free(most, device);
  }
}

int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  REQUIRE_DEVICE();
  for (int device = 0; device < kCpuDevices; device++)
    mapAndUnmap(1, device);
  start = addressSpaceMib();
  changingSizesDoNotPileUp();
  onlyRepeatedUseKeepsALargeBlock();
  limitHolds(strcmp(argv[1], "data") == 0 ? RLIMIT_DATA : RLIMIT_AS);
}

// Freed blocks of every size are reused, and the memory kept for that stays within its limit.
//
// REQUIRES: host
// UNSUPPORTED: sanitizer || checking
// REASON: It reads the process's resident size, which shows only a CPU device's own memory. The checker uses memory of its own.
//
// RUN: %compile && env FERRY_CACHE_LIMIT=32M %run %t

#include "check.h"

#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static long residentMib(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read statm");
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE) / MIB;
}

static long pageFaults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

static void *allocateAndTouch(size_t size) {
  void *block = omp_target_alloc(size, 0);
  CHECK_TRUE(block && omp_target_memset(block, 1, size, 0));
  return block;
}

int main(void) {
  REQUIRE_DEVICE();
  for (size_t size = 100; size <= 10 * MIB; size *= 10) {
    omp_target_free(allocateAndTouch(size), 0);
    long before = pageFaults();
    for (int round = 0; round < 50; round++)
      omp_target_free(allocateAndTouch(size), 0);
    CHECK(pageFaults() - before < 25, "blocks of %zu bytes are not reused", size);
  }

  long before = residentMib();
  void *blocks[20];
  for (int i = 0; i < 20; i++)
    blocks[i] = allocateAndTouch((size_t)(i + 1) * MIB);
  CHECK_TRUE(residentMib() - before > 150);
  for (int i = 0; i < 20; i++)
    omp_target_free(blocks[i], 0);
  CHECK(residentMib() - before < 48, "%ld MiB are kept", residentMib() - before);
}

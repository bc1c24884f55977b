// A large block of which a kernel touches one page costs about that page.
//
// REQUIRES: host
// UNSUPPORTED: checking, sanitizer
// REASON: It measures the host's memory, of which the checker and the sanitizers need much more.
//
// RUN: %compile-and-run

#include "check.h"

#include <sys/resource.h>

enum { kBlocks = 64, kBytes = 8 << 20, kMostKibEach = 512 };

static long residentKib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(void) {
  REQUIRE_DEVICE();
  long before = residentKib();
  for (int i = 0; i < kBlocks; i++) {
    char *block = omp_target_alloc(kBytes, 0), *mapped = malloc(kBytes);
#pragma omp target enter data map(alloc : mapped[0 : kBytes])
#pragma omp target is_device_ptr(block)
    block[kBytes / 2] = mapped[kBytes / 2] = 1;
  }
  long grown = residentKib() - before;
  CHECK(grown < kBlocks * kMostKibEach, "it has grown by %ld KiB", grown);
}

// omp_target_alloc returns NULL for a size it cannot provide, and memory that the
// program has freed can be allocated again in blocks of another size.
//
// RUN: %compile-and-run

#include "check.h"

#include <sys/resource.h>
#include <unistd.h>

enum { MIB = 1 << 20, SMALL = 4096, MAX_BLOCKS = 1 << 20 };
static void *block[MAX_BLOCKS];

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device();
  size_t absurd[] = {(size_t)1 << 60, SIZE_MAX / 2 + 1, SIZE_MAX - 7, SIZE_MAX};
  for (int i = 0; i < 4; i++)
    CHECK(!omp_target_alloc(absurd[i], dev), "got a pointer for %zu bytes", absurd[i]);

  // A device that lives in this process now has 512 MiB left.
  size_t pages = 0;
  FILE *f = fopen("/proc/self/statm", "r");
  CHECK(f && fscanf(f, "%zu", &pages) == 1, "cannot read statm");
  rlim_t limit = pages * sysconf(_SC_PAGESIZE) + 512L * MIB;
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), "cannot set the limit");

  int count = 400 * (MIB / SMALL);
  for (int i = 0; i < count; i++)
    CHECK((block[i] = omp_target_alloc(SMALL, dev)), "only %d small blocks fit", i);
  for (int i = 0; i < count; i++)
    omp_target_free(block[i], dev);
  CHECK(omp_target_alloc(300 * MIB, dev), "300 MiB refused after 400 MiB were freed");
}

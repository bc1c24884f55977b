// Threads that map and unmap one read-only array at the same time always see
// its contents on the device, and it is gone when the last of them lets go.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = 256, THREADS = 8, ROUNDS = TEST_ON_GPU ? 400 : 4000 };
static int table[N];

int main(void) {
  REQUIRE_DEVICE();
  for (int i = 0; i < N; i++)
    table[i] = 3 * i + 1;
#pragma omp parallel num_threads(THREADS)
  for (int r = 0; r < ROUNDS; r++) {
    int seen = 0, k = r % N;
    if (r & 1) {
#pragma omp target enter data map(to : table)
    }
#pragma omp target map(to : table) map(from : seen)
    seen = omp_is_initial_device() ? -1 : table[k];
    if (r & 1) {
#pragma omp target exit data map(release : table)
    }
    CHECK(seen == 3 * k + 1, "round %d read %d on the device", r, seen);
  }
  CHECK(!isPresent(table), "the array is still mapped");
}

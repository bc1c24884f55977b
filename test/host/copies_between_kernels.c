// Right after a `teams` region its threads also share copies of moderate size. Every byte must
// arrive, whatever the size and the number of threads.
// REQUIRES: host
// REASON: Only a CPU device copies with the kernels' threads.
// RUN: %compile
// RUN: %run %t
// RUN: env OMP_NUM_THREADS=3 %run %t
#include "check.h"

enum { kMost = 600000 };
static unsigned char bytes[kMost + 2];

int main(void) {
  REQUIRE_DEVICE();
  for (long size = 65535; size < kMost; size += 33331) {
    unsigned char *inner = bytes + 1;
    for (long i = -1; i <= size; i++)
      inner[i] = (unsigned char)(i % 251);
#pragma omp target teams distribute num_teams(6) map(tofrom : inner[0 : size])
    for (long i = 0; i < size; i++)
      inner[i]++;
    for (long i = -1; i <= size; i++)
      CHECK_EQ(inner[i], (unsigned char)(i % 251 + (i >= 0 && i < size)));
  }
}

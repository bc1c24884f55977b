// A destructor function, which runs after the atexit handlers, can still copy
// back, unmap and free the device memory that the program owns.
//
// RUN: %compile
// RUN: %run %t | grep -x PASS

#include "check.h"

static int *mapped;
static void *allocated;

__attribute__((destructor)) static void cleanUp(void) {
  int *p = mapped;
#pragma omp target exit data map(from : p[0 : 4]) device(0)
  omp_target_free(allocated, 0);
  CHECK(p[3] == 9, "the data was not copied back");
  puts("PASS");
}

int main(void) {
  REQUIRE_DEVICE();
  int *p = mapped = calloc(4, sizeof *p);
  allocated = omp_target_alloc(64, 0);
#pragma omp target enter data map(to : p[0 : 4]) device(0)
#pragma omp target device(0)
  p[3] = 9;
}

// A `target data` region ends on the device where it began, even if it changes the default device.
// `enter data` and `exit data` each go to the default device of their own moment.
// UNSUPPORTED: llvm
// REASON: LLVM sends the region's end to the new default device.
// RUN: %compile %with-cpu && %run %t
#include "check.h"

static void enterAndExit(int *data, int exitDevice) {
  omp_set_default_device(0);
  {
#pragma omp target enter data map(alloc : data[ : 1])
  }
  omp_set_default_device(exitDevice);
  {
#pragma omp target exit data map(release : data[ : 1])
  }
}

int main(void) {
  REQUIRE_DEVICE();
  for (int other = 0; other <= 2; other++) {
    int result = 1, scratch = 0;
    omp_set_default_device(0);
#pragma omp target data map(tofrom : result)
#pragma omp target data map(alloc : scratch)
    {
#pragma omp target map(result)
      result++;
      omp_set_default_device(other == 2 ? omp_get_initial_device() : other);
    }
    CHECK_EQ(result, 2);
    CHECK_TRUE(!omp_target_is_present(&result, 0) && !omp_target_is_present(&scratch, 0));
  }

  int kept = 0;
#pragma omp target enter data map(alloc : kept) device(1)
  enterAndExit(&kept, 1);
  CHECK_TRUE(omp_target_is_present(&kept, 0) && !omp_target_is_present(&kept, 1));
#pragma omp target exit data map(release : kept) device(0)
}

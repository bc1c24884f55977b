// A forked child that never offloads can call exit without hanging or crashing,
// and the parent's devices and mappings keep working.
//
// libomp abandons its own state in a child, which the leak checker would report.
// RUN: %compile && env LSAN_OPTIONS=detect_leaks=0 %run %t

#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  REQUIRE_DEVICE();
  int x[2] = {0};
#pragma omp target enter data map(to : x)
  for (int r = 1; r <= 5; r++) {
#pragma omp target
    x[0]++;
    int status;
    pid_t child = fork();
    if (!child)
      exit(7);
    waitpid(child, &status, 0);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7, "child %d ended with status %#x", r,
          status);
#pragma omp target update from(x)
    CHECK(x[0] == r, "the parent read %d after fork %d", x[0], r);
  }
  for (int d = 0; d < omp_get_num_devices(); d++) {
    int onHost = 1;
#pragma omp target map(from : onHost) device(d)
    onHost = omp_is_initial_device();
    CHECK(!onHost, "device %d is unusable after the children exited", d);
  }
}

// An invalid device, a failed present check or a map that cannot be allocated stops
// the program with a message and a failing status, not with a memory fault.
//
// RUN: %compile
// RUN: env OMP_TARGET_OFFLOAD=mandatory %run %t

#include "check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const errors[] = {"invalid-device", "missing-device", "invalid-device-routine",
                                     "present-map",    "present-update", "present-before-alloc",
                                     "out-of-memory"};

static void provoke(const char *error) {
  int x[4] = {0}, invalid = -2; // omp_invalid_device
  int *p = x;
  REQUIRE_DEVICE();
  if (!strcmp(error, "invalid-device")) {
#pragma omp target device(invalid)
    x[0] = 1;
  } else if (!strcmp(error, "missing-device")) {
#pragma omp target device(omp_get_num_devices() + 5)
    x[0] = 1;
  } else if (!strcmp(error, "invalid-device-routine")) {
    omp_target_alloc(8, invalid);
  } else if (!strcmp(error, "present-map")) {
#pragma omp target map(present, tofrom : x)
    x[0] = 1;
  } else if (!strcmp(error, "present-update")) {
#pragma omp target update to(present : x)
  } else if (!strcmp(error, "present-before-alloc")) {
#pragma omp target enter data map(alloc : p[0 : 4]) map(present, alloc : p[0 : 4])
  } else {
    size_t size = (size_t)1 << 46; // Reserved, never touched.
    char *huge = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(huge != MAP_FAILED, "cannot reserve address space");
#pragma omp target enter data map(alloc : huge[0 : size])
  }
}

int main(int argc, char **argv) {
  if (argc > 2) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    provoke(argv[2]);
    _Exit(0);
  }
  REQUIRE_DEVICE();
  for (unsigned i = 0; i < sizeof errors / sizeof *errors; i++) {
    int ends[2], status;
    CHECK(!pipe(ends), "no pipe");
    pid_t child = fork();
    if (!child) {
      dup2(ends[1], 2);
      execl("/proc/self/exe", argv[0], "provoke", errors[i], (char *)NULL);
      _Exit(0);
    }
    close(ends[1]);
    char text[512];
    long said = 0;
    for (long n; (n = read(ends[0], text, sizeof text)) > 0;)
      said += n;
    close(ends[0]);
    waitpid(child, &status, 0);
    CHECK(status != 0, "%s: the program carried on", errors[i]);
    CHECK(!WIFSIGNALED(status) || WTERMSIG(status) == SIGABRT, "%s: died of signal %d", errors[i],
          WTERMSIG(status));
    CHECK(said > 0, "%s: no message", errors[i]);
  }
}

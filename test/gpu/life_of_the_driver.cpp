// The driver starts at the first construct, so that a program can fork before it. Yet it outlives
// the exit handlers and static objects that the program made earlier.
//
// REQUIRES: gpu && ferry
// REASON: It tests how Ferry starts and ends a GPU driver.
//
// RUN: %if amdgpu %{ %cc-gpu-libc %s -o %t %} %else %{ %compile %}
// RUN: %run %t exit | FileCheck %s --check-prefix=EXIT
// RUN: %run %t fork-first
// RUN: %run %t fork-later 2>&1 | FileCheck %s --check-prefix=FORK
// RUN: %run %t free-last
// RUN: %run %t copy-last
//
// A driver that was loaded before Ferry is also finalised before it. HSA stays up all the same.
// RUN: %if cuda && fake-gpu && !sanitizer %{ not --crash %run LD_PRELOAD=libcuda.so.1 %t copy-last 2>&1 | FileCheck %s --check-prefix=LAST %}

#include "check.h"

#include <string>
#include <sys/wait.h>
#include <unistd.h>

static std::string scenario;
static int values[4];
static bool freesLast, copiesLast;

#pragma omp begin declare target
static struct OnDevice {
  volatile int step;
  OnDevice() : step(10) {}
  ~OnDevice() {
    if (!omp_is_initial_device())
      printf("device destructor\n");
  }
} onDevice;
#pragma omp end declare target

static int advance() {
  int result = 0;
#pragma omp target map(tofrom : values, result)
  result = values[0] += onDevice.step;
  return result;
}

// EXIT: exit handler: 20
// EXIT-NEXT: static object: 30
// EXIT-NEXT: device destructor
static struct Older {
  ~Older() {
    if (scenario != "exit")
      return;
    advance();
#pragma omp target exit data map(from : values)
    printf("static object: %d\n", values[0]);
    fflush(stdout);
  }
} older;

// LAST: is gone: its driver has shut down for exit
__attribute__((destructor)) static void afterTheDriver() {
  if (copiesLast) {
#pragma omp target exit data map(from : values)
    CHECK_EQ(values[0], 10);
  } else if (freesLast) {
#pragma omp target exit data map(delete : values)
  }
}

static int statusOfChild(void (*work)()) {
  pid_t child = fork();
  if (child == 0) {
    work();
    exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

int main(int, char **arguments) {
  scenario = arguments[1];
  freesLast = scenario == "free-last";
  copiesLast = scenario == "copy-last";
  if (scenario == "exit")
    atexit([] { printf("exit handler: %d\n", advance()); });
  if (scenario == "fork-first")
    CHECK_EQ(statusOfChild([] {
               REQUIRE_DEVICE();
               CHECK_EQ(advance(), 10);
             }),
             0);

  REQUIRE_DEVICE();
#pragma omp target enter data map(to : values)
  CHECK_EQ(advance(), 10);

  // FORK: device 0 ({{.*}}) cannot be used in a forked child
  // FORK: the parent goes on
  if (scenario == "fork-later") {
    CHECK_TRUE(WIFSIGNALED(statusOfChild([] { advance(); })));
    CHECK_EQ(statusOfChild([] {}), 0);
    CHECK_EQ(advance(), 20);
    fputs("the parent goes on\n", stderr);
  }
}

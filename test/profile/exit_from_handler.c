// A signal handler may call exit() at any point of the profiler's work, and the files are whole.
// RUN: %compile && rm -f %t.trace* && %run FERRY_PROFILE=on LIBOMPTARGET_PROFILE=%t.trace.json %t 2>&1 \
// RUN:   | grep -c "ferry: profile:" | FileCheck %s
// RUN: %python -c "import glob, json; [json.load(open(n)) for n in glob.glob('%t.trace.pid*')]"
// CHECK: {{^}}21{{$}}
// REQUIRES: ferry, host
// UNSUPPORTED: sanitizer
// REASON: A child has no GPU, and sanitizers hold locks of their own.
#include "check.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static double values[512];
static void stop(int number) { exit(number == SIGALRM ? 0 : 1); }

int main(void) {
  for (int run = 0, status; run < 20; run++) {
    if (fork() == 0) {
      signal(SIGALRM, stop);
      for (int step = 0;; step++) {
#pragma omp target map(values)
        values[0]++;
        if (step == 10)
          ualarm(500 + 37 * run, 0);
      }
    }
    wait(&status);
    CHECK_EQ(status, 0);
  }
}

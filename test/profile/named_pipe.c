// A trace that takes many writes reaches the reader of a named pipe whole, and a reader that leaves
// does not hold the program up.
// REQUIRES: host, ferry
// REASON: the profiler is Ferry's own, and writes files in the same way for every device.
// RUN: %compile && rm -rf %t.d %t.pipe && mkdir %t.d && mkfifo %t.pipe
// RUN: sh -c 'cat %t.pipe > %t.d/t.json & %run LIBOMPTARGET_PROFILE=%t.pipe %t && wait'
// RUN: cd %t.d && %python %S/Inputs/summarise.py . | FileCheck %s --check-prefix=WHOLE
// WHOLE: t.json: trace, 5001 kernels
// RUN: %run LIBOMPTARGET_PROFILE=%t.pipe %t %t.pipe 2>&1 | FileCheck %s --check-prefix=GONE
// GONE: ferry: warning: cannot write '{{.*}}.pipe': No such device or address
#define _GNU_SOURCE
#include "check.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

static void launch(void) {
#pragma omp target
  ;
}

// Is the pipe's reader for the first write only.
static void readAndLeave(const char *path) {
  struct pollfd reader = {open(path, O_RDONLY | O_NONBLOCK), POLLIN, 0};
  CHECK_TRUE(fcntl(reader.fd, F_SETPIPE_SZ, 1 << 19) > 0); // Room for all of that write.
  while (poll(&reader, 1, 0) == 0)
    launch();
  close(reader.fd);
}

int main(int count, char **words) {
  REQUIRE_DEVICE();
  if (count > 1)
    readAndLeave(words[1]);
  for (int i = 0; i < 5000; i++)
    launch();
}

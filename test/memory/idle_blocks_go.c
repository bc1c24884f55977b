// Cached blocks go back to the system even if the program never calls again, also in a forked
// child. The thread that does it takes no signals, and exists only while there is something to give
// back.
//
// REQUIRES: host && ferry
// UNSUPPORTED: sanitizer || checking
// REASON: It reads the size of the process, which shows only what Ferry keeps for a CPU device. Sanitizers and the checker use memory of their own.
//
// RUN: %compile && %run %t

#include "Inputs/usage.h"

#include <signal.h>
#include <sys/wait.h>

static long start;
static long keptMib(void) { return addressSpaceMib() - start; }
static void fillCache(int device) { REPEAT_UNTIL(keptMib() >= 64, mapAndUnmap(64 * MIB, device)); }

int main(void) {
  REQUIRE_DEVICE();
  long threads = processStatus("Threads:");
  for (size_t size = 1; size <= MIB; size *= 4)
    mapAndUnmap(size, 0);
  CHECK_EQ(processStatus("Threads:"), threads);
  start = addressSpaceMib();

  // Its default action would end the process, if any thread took it.
  fillCache(0);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  kill(getpid(), SIGUSR1);
  SLEEP_UNTIL(keptMib() < 8 && processStatus("Threads:") == threads);

  fillCache(1);
  pid_t child = fork();
  if (child == 0) {
    CHECK(keptMib() < 8, "the child has inherited %ld MiB", keptMib());
    fillCache(1);
    SLEEP_UNTIL(keptMib() < 8);
    exit(0);
  }
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
  SLEEP_UNTIL(keptMib() < 8);
  fillCache(2); // The program exits while the thread runs.
}

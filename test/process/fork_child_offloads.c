// A forked child inherits the CPU devices with their mappings, and can go on using them, even when
// other threads of the parent were inside the runtime at the fork.
//
// REQUIRES: host
// UNSUPPORTED: sanitizer
// REASON: GPU drivers and the sanitizers' own locks do not survive a fork among threads.
//
// RUN: %compile-and-run

#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int done;
static int busy[64], idle[64];

static void increment(int *data) {
#pragma omp target map(tofrom : data[0 : 64])
  data[0]++;
}

static void *keepOffloading(void *unused) {
  while (!atomic_load(&done))
    increment(busy);
  return unused;
}

int main(void) {
  REQUIRE_DEVICE();
  int kept[64] = {40};
#pragma omp target enter data map(to : kept)
  pthread_t thread;
  pthread_create(&thread, NULL, keepOffloading, NULL);
  for (int round = 0; round < 50; round++) {
    pid_t child = fork();
    if (child == 0) {
      increment(idle);
      increment(kept);
#pragma omp target exit data map(from : kept)
      exit(kept[0] + idle[0]);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 42, "the child's status is %#x", status);
  }
  atomic_store(&done, 1);
  pthread_join(thread, NULL);
#pragma omp target exit data map(from : kept)
  CHECK_EQ(kept[0], 40);
}

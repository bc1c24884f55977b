// Kernels work after omp_pause_resource, wherever they were launched from before it.
// REQUIRES: ferry
// REASON: on LLVM, libomp does not survive a hard pause after a `nowait` construct.
// libomp leaks a little at each hard pause.
// RUN: %compile && export LSAN_OPTIONS=detect_leaks=0
// RUN: %run %t serial
// RUN: %run %t parallel
// RUN: %run %t nowait
// RUN: %run %t thread
// RUN: %run %t new-thread
#include "check.h"

#include <pthread.h>
#include <unistd.h>

static int kept = 0;

static void launch(void) {
  int count = 0;
#pragma omp target parallel for num_threads(2) reduction(+ : count)
  for (int i = 0; i < 100; i++)
    count++;
#pragma omp target teams distribute parallel for reduction(+ : count)
  for (int i = 0; i < 1000; i++)
    count++;
  CHECK_EQ(count, 1100);
}

static pthread_barrier_t phaseEdge;

static void *launchInEachPhase(void *unused) {
  for (;;) {
    pthread_barrier_wait(&phaseEdge);
    int device = omp_get_default_device();
#pragma omp target map(device)
    device++;
    CHECK_EQ(device, 1);
    pthread_barrier_wait(&phaseEdge);
  }
  return unused;
}

static void *launchOnce(void *unused) {
  launch();
  return unused;
}

// Out of line, as the compiler would keep a thread id that a hard pause ends.
__attribute__((noinline)) static void runPhase(const char *place) {
  if (strcmp(place, "parallel") == 0) {
#pragma omp parallel num_threads(2)
    launch();
  } else if (strcmp(place, "nowait") == 0) {
#pragma omp target update to(kept) nowait
#pragma omp target nowait
    {
    }
#pragma omp taskwait
  } else if (strcmp(place, "thread") == 0) {
    pthread_barrier_wait(&phaseEdge);
    pthread_barrier_wait(&phaseEdge);
  }
  launch();
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  alarm(120);
  pthread_barrier_init(&phaseEdge, NULL, 2);
  pthread_t thread;
  pthread_create(&thread, NULL, launchInEachPhase, NULL);
#pragma omp target enter data map(to : kept)
  if (strcmp(argv[1], "new-thread") == 0) {
    omp_pause_resource_all(omp_pause_hard);
    pthread_create(&thread, NULL, launchOnce, NULL);
    pthread_join(thread, NULL);
  }
  for (int round = 0; round < 6; round++) {
    runPhase(argv[1]);
    omp_pause_resource_t kind = round % 3 == 1 ? omp_pause_soft : omp_pause_hard;
    if (round % 2 == 0)
      omp_pause_resource_all(kind);
    else
      omp_pause_resource(kind, omp_get_initial_device());
  }
  runPhase(argv[1]);
  CHECK_TRUE(isPresent(&kept));
}

// exit ends the process with its own status while other threads are still launching regions.
//
// RUN: %compile-and-run
// RUN: %run %t && %run %t && %run %t && %run %t

#include "check.h"

#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 2 };
static sem_t running;

static void *offloadForever(void *unused) {
  for (int round = 0;; round++) {
    int x = round;
#pragma omp target map(tofrom : x)
    x++;
    CHECK_EQ(x, round + 1);
    if (round == 100)
      sem_post(&running);
  }
  return unused;
}

int main(void) {
  REQUIRE_DEVICE();
  sem_init(&running, 0, 0);
  for (int t = 0; t < THREADS; t++) {
    pthread_t thread;
    pthread_create(&thread, NULL, offloadForever, NULL);
    pthread_detach(thread);
  }
  for (int t = 0; t < THREADS; t++)
    sem_wait(&running);
  exit(0);
}

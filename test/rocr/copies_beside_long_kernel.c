// A download that waits for its kernel holds up no other thread's copies: here the kernel runs
// until they are done. The first round finds the engine held, and the later ones must find it free.
//
// REQUIRES: rocr
// REASON: It needs ROCr 6.0 and 6.3, a build with no sanitizer, and -Dtarget=amdgpu.
//
// RUN: %rocr-cc %s -o %t -pthread
// RUN: %on-rocr --machines='mi250,mi300a*2,mi300x,radeon' %t 2000000 4000000
//
// LLVM has a download under 1 MiB wait in the engine, and faults on the copy between two Radeons.
// RUN: %if ferry %{ %on-rocr --machines='mi250*2,mi300a,mi300x*2,radeon*2' %t 8 8 %}

#include "Inputs/rocr.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

static size_t haloSize, resultSize;
static char *halo;
static sem_t kernelHasStarted;
static atomic_int polls;
static atomic_bool copiesAreDone;

static Progress playLongKernel(const Launch *launch) {
  // The thread that launched it gets the time to queue its download. Without that the test would
  // pass too, but prove less.
  enum { kPollsBeforeCopies = 200 };
  if (++polls == kPollsBeforeCopies)
    sem_post(&kernelHasStarted);
  if (!copiesAreDone)
    return kFakeKfdRunning;
  memset(fakeKfdReach(launch, argumentOf(launch), resultSize), 7, resultSize);
  return kFakeKfdFinished;
}

static void *copyBeside(void *isFirstRound) {
  int last = gpuCount() - 1;
  sem_wait(&kernelHasStarted);
  if (!isFirstRound)
    CHECK_EQ(fakeKfdCount(kFakeKfdBlockedEngines), 0);
  memset(halo, 3, haloSize);
#pragma omp target update to(halo[0 : haloSize])
  memset(halo, 0, haloSize);
#pragma omp target update from(halo[0 : haloSize])
  CHECK_EQ(halo[haloSize - 1], 3);

  // These leave the GPU's memory too, so they may need the same engine.
  char *spare = omp_target_alloc(2, 0), *far = omp_target_alloc(1, last), arrived = 0;
  CHECK_EQ(omp_target_memcpy(spare, omp_get_mapped_ptr(halo, 0), 2, 0, 0, 0, 0), 0);
  CHECK_EQ(omp_target_memcpy(far, spare, 1, 0, 1, last, 0), 0);
  CHECK_EQ(omp_target_memcpy(&arrived, far, 1, 0, 0, omp_get_initial_device(), last), 0);
  CHECK_EQ(arrived, 3);
  copiesAreDone = true;
  return NULL;
}

int main(int count, char **arguments) {
  alarm(30);
  haloSize = atol(arguments[1]), resultSize = atol(arguments[2]);
  halo = calloc(haloSize, 1);
  char *result = malloc(resultSize);
  sem_init(&kernelHasStarted, 0, 0);
#pragma omp target enter data map(to : halo[0 : haloSize])
  fakeKfdSetKernel(playLongKernel);
  for (int round = 0; round < 3; round++) {
    pthread_t other;
    polls = 0, copiesAreDone = false, result[resultSize - 1] = 0;
    pthread_create(&other, NULL, copyBeside, round == 0 ? result : NULL);
#pragma omp target map(from : result[0 : resultSize])
    result[0] = 7;
    CHECK_EQ(result[resultSize - 1], 7);
    pthread_join(other, NULL);
  }
}

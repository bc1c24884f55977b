// Work that fails after its call has returned is reported once, by the next wait for its queue. An
// allocation waits for freed blocks that queued work is still holding before it gives up.
// REQUIRES: cuda && fake-gpu && ferry
// REASON: The fake CUDA driver makes the copy fail, and has little memory.
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload -pthread
// RUN: env FAKE_DRIVER_FAIL=cuMemcpyHtoDAsync_v2:1 FAKE_DRIVER_MEMORY=48M %run %t
#include "Inputs/ol_check.h"

#include <semaphore.h>

static void awaitGate(void *gate) { sem_wait(gate); }

static void failureIsKept(ol_device_handle_t gpu, ol_queue_handle_t queue) {
  int value = 7, *onGpu = allocate(gpu, OL_ALLOC_TYPE_DEVICE, sizeof value);
  sem_t gate;
  sem_init(&gate, 0, 0);
  OK(olLaunchHostFunction(queue, awaitGate, &gate));
  OK(olMemcpy(queue, onGpu, gpu, &value, host, sizeof value));
  ol_event_handle_t after;
  OK(olCreateEvent(queue, &after));
  sem_post(&gate);
  FAILS(olSyncEvent(after), BACKEND_FAILURE, "cuMemcpyHtoDAsync");
  FAILS(olSyncQueue(queue), BACKEND_FAILURE, "cuMemcpyHtoDAsync");
  OK(olSyncQueue(queue));

  int back = 0;
  OK(olMemcpy(queue, onGpu, gpu, &value, host, sizeof value));
  OK(olMemcpy(queue, &back, host, onGpu, gpu, sizeof back));
  OK(olSyncQueue(queue));
  CHECK_EQ(back, 7);
}

static void heldBlocksAreAwaited(ol_device_handle_t gpu, ol_queue_handle_t queue) {
  const size_t size = 32 << 20;
  char byte = 1;
  for (int round = 0; round < 3; round++) {
    void *block = allocate(gpu, OL_ALLOC_TYPE_DEVICE, size), *tooMuch;
    FAILS(olMemAlloc(gpu, OL_ALLOC_TYPE_DEVICE, size, &tooMuch), OUT_OF_RESOURCES, "out of memory");
    // The block is freed while this work is still queued.
    for (int fill = 0; fill < 20; fill++)
      OK(olMemFill(queue, block, 1, &byte, 64));
    OK(olMemFree(block));
  }
}

int main(void) {
  startOl();
  ol_device_handle_t gpu = firstGpu();
  ol_queue_handle_t queue = newQueue(gpu);
  failureIsKept(gpu, queue);
  heldBlocksAreAwaited(gpu, queue);
  OK(olShutDown());
}

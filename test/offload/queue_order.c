// Work runs in queue order whichever devices it involves, and no call waits for a host function
// that is itself waiting for the caller.
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload -pthread
// RUN: env FAKE_DRIVER_DEVICES=2 %run %t
// RUN: %if fake-gpu %{ env FAKE_DRIVER_MODE=threads FAKE_DRIVER_PAGEABLE=early %run %t %}
// REQUIRES: ferry
// REASON: LLVM lists no device that can do this.
#include "Inputs/ol_check.h"

#include <pthread.h>
#include <semaphore.h>

enum { kCount = 300, kBytes = kCount * sizeof(int) };

// Holds a queue up until it is opened, and only then writes the data that later work reads.
typedef struct {
  sem_t opened;
  int value, data[kCount];
} Gate;

static void passGate(void *argument) {
  Gate *gate = argument;
  sem_wait(&gate->opened);
  for (int i = 0; i < kCount; i++)
    gate->data[i] = gate->value + i;
}

static void closeGate(ol_queue_handle_t queue, Gate *gate) {
  static int lastValue;
  *gate = (Gate){.value = lastValue += 1000};
  sem_init(&gate->opened, 0, 0);
  OK(olLaunchHostFunction(queue, passGate, gate));
}

static void checkArrived(const Gate *gate, const int *data) {
  for (int i = 0; i < kCount; i++)
    CHECK_EQ(data[i], gate->value + i);
}

// Host to `from` to `to` to host, on one queue of a third device.
static void copiesInOrder(ol_device_handle_t owner, ol_device_handle_t from,
                          ol_device_handle_t to) {
  ol_queue_handle_t queue = newQueue(owner);
  int *first = allocate(from, OL_ALLOC_TYPE_DEVICE, kBytes);
  int *second = allocate(to, OL_ALLOC_TYPE_DEVICE, kBytes);
  int back[kCount] = {0};
  Gate gate;
  closeGate(queue, &gate);
  OK(olMemcpy(queue, first, from, gate.data, host, kBytes));
  OK(olMemcpy(queue, second, to, first, from, kBytes));
  OK(olMemcpy(queue, back, host, second, to, kBytes));
  sem_post(&gate.opened);
  OK(olSyncQueue(queue));
  checkArrived(&gate, back);
  OK(olMemFree(first));
  OK(olMemFree(second));
  OK(olDestroyQueue(queue));
}

// An event orders two queues, even after it and its queue have been destroyed.
static void eventsOrderQueues(ol_device_handle_t producer, ol_device_handle_t consumer) {
  ol_queue_handle_t producing = newQueue(producer), consuming = newQueue(consumer);
  int *shared = allocate(producer, OL_ALLOC_TYPE_DEVICE, kBytes), back[kCount] = {0};
  ol_event_handle_t event;
  Gate gate;
  closeGate(producing, &gate);
  OK(olMemcpy(producing, shared, producer, gate.data, host, kBytes));
  OK(olCreateEvent(producing, &event));
  OK(olWaitEvents(consuming, &event, 1));
  OK(olMemcpy(consuming, back, host, shared, producer, kBytes));
  OK(olDestroyQueue(producing));

  bool isDone = true;
  READ_INFO(Event, event, OL_EVENT_INFO_IS_COMPLETE, isDone);
  CHECK_TRUE(!isDone);
  OK(olQueryQueue(consuming, &isDone));
  CHECK_TRUE(!isDone);
  OK(olDestroyEvent(event));

  // Memory that queued work still needs is not handed out again.
  OK(olMemFree(shared));
  int *other = allocate(producer, OL_ALLOC_TYPE_DEVICE, kBytes);
  CHECK_TRUE(other != shared);
  sem_post(&gate.opened);
  OK(olSyncQueue(consuming));
  checkArrived(&gate, back);
  OK(olQueryQueue(consuming, &isDone));
  CHECK_TRUE(isDone);
  OK(olQueryQueue(consuming, NULL));
  OK(olMemFree(other));
  OK(olDestroyQueue(consuming));
}

static void increment(void *counter) { ++*(int *)counter; }

static struct {
  ol_device_handle_t device;
  ol_queue_handle_t queue;
  int calls;
} common;

static void *shareQueue(void *tag) {
  for (int round = 0; round < 50; round++) {
    void **memory = allocate(common.device, OL_ALLOC_TYPE_DEVICE, sizeof tag), *back = NULL;
    OK(olMemFill(common.queue, memory, sizeof tag, &tag, sizeof tag));
    if (round % 5 == 0)
      OK(olLaunchHostFunction(common.queue, increment, &common.calls));
    OK(olMemcpy(common.queue, &back, host, memory, common.device, sizeof back));
    OK(olMemFree(memory));
    OK(olSyncQueue(common.queue));
    CHECK_TRUE(back == tag);
  }
  return NULL;
}

static void threadsShareAQueue(ol_device_handle_t device) {
  common.device = device, common.queue = newQueue(device), common.calls = 0;
  pthread_t threads[3];
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, shareQueue, &threads[i]);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
  CHECK_EQ(common.calls, 30);
  OK(olDestroyQueue(common.queue));
}

int main(void) {
  startOl();
  int count = deviceCount - (kCpuDevices - 1); // One CPU device stands for all.
  for (int i = 0; i < count; i++) {
    threadsShareAQueue(devices[i]);
    for (int j = 0; j < count; j++) {
      eventsOrderQueues(devices[i], devices[j]);
      for (int k = 0; k < count; k++)
        copiesInOrder(devices[i], devices[j], devices[k]);
    }
  }

  // olShutDown waits for the work of a queue that nobody owns any more.
  ol_queue_handle_t queue = newQueue(devices[0]);
  Gate gate;
  closeGate(queue, &gate);
  OK(olDestroyQueue(queue));
  sem_post(&gate.opened);
  OK(olShutDown());
  checkArrived(&gate, gate.data);
}

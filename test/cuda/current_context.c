// The program may change the current context between constructs, in a mapper or in a tool's
// callback. A construct that runs none of these asks the driver for the context just once.
//
// REQUIRES: cuda && fake-gpu && ferry
// REASON: It needs two GPUs, and counts the fake CUDA driver's calls.
//
// RUN: %compile -L%drivers -lcuda %link-ferry -lFerryOffload
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_CONTEXT=strict OMP_TOOL=disabled %run %t count
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_CONTEXT=strict %run %t
// RUN: env FAKE_DRIVER_DEVICES=2 %run %t

#include "../offload/Inputs/ol_check.h"
#include "../tools_interface/Inputs/tool.h"

long fakeDriverCount(const char *name);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxGetCurrent(void **context);

static void *ours, *other;
static int callbacks;

static void onSubmit(ompt_id_t target, ompt_id_t operation, unsigned teams) {
  (void)target, (void)operation, (void)teams;
  callbacks++;
  CHECK_EQ(cuCtxSetCurrent(other), 0);
}
static void registerCallbacks(void) { SET_CALLBACK(target_submit, onSubmit); }
static void toolFinalized(void) {}

static int lengthInOtherContext(void) {
  CHECK_EQ(cuCtxSetCurrent(other), 0);
  return 1;
}

typedef struct {
  int *value;
} Box;
#pragma omp declare mapper(Box box) map(box, box.value[0 : lengthInOtherContext()])

static void increment(int *value) {
  int before = *value;
#pragma omp target map(tofrom : value[0 : 1]) device(0)
  ++*value;
  CHECK_EQ(*value, before + 1);
}

static void constructsRestoreTheContext(void) {
  int value = 0;
  void *current = NULL;
  for (int round = 0; round < 4; round++) {
    CHECK_EQ(cuCtxSetCurrent(round % 2 ? other : NULL), 0);
    increment(&value);
    CHECK_EQ(cuCtxGetCurrent(&current), 0);
    CHECK_TRUE(current == ours);
  }
  Box box = {&value};
#pragma omp target map(tofrom : box) device(0)
  ++*box.value;
  CHECK_EQ(value, 5);
}

static void waitsWorkInAnyContext(void) {
  startOl();
  ol_device_handle_t gpu = firstGpu();
  ol_queue_handle_t queue = newQueue(gpu);
  int *shared = allocate(gpu, OL_ALLOC_TYPE_MANAGED, sizeof *shared);
  for (int round = 1; round <= 4; round++) {
    OK(olMemFill(queue, shared, sizeof round, &round, sizeof round));
    CHECK_EQ(cuCtxSetCurrent(round % 2 ? other : NULL), 0);
    if (round <= 2) {
      OK(olSyncQueue(queue));
    } else {
      ol_event_handle_t event;
      OK(olCreateEvent(queue, &event));
      CHECK_EQ(cuCtxSetCurrent(NULL), 0);
      OK(olSyncEvent(event));
      OK(olDestroyEvent(event));
    }
    CHECK_EQ(*shared, round);
  }
  OK(olShutDown());
}

int main(int argc, char **argv) {
  (void)argv;
  int value = 0;
  increment(&value);
  CHECK_EQ(cuDevicePrimaryCtxRetain(&ours, 0), 0);
  CHECK_EQ(cuDevicePrimaryCtxRetain(&other, 1), 0);
  constructsRestoreTheContext();
  if (argc > 1) {
    increment(&value);
    long before = fakeDriverCount("calls");
    increment(&value);
    CHECK_EQ(fakeDriverCount("calls") - before, 5); // Context, upload, launch, download, wait.
  } else {
    CHECK_EQ(callbacks, 6);
  }
  waitsWorkInAnyContext();
}

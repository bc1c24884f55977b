// The functions of LLVM 23.1 do their jobs on every device, under our names and under LLVM's.
// RUN: %cc-host-image %S/Inputs/kernels.c -o %t.cpu
// RUN: %cc-image %S/Inputs/kernels.c -o %t.image
// RUN: %cc-plain %s -o %t.ferry %link-ferry -lFerryOffload && %run %t.ferry %t.image %t.cpu
// RUN: %cc-plain %s -o %t.llvm -DLLVM_23_NAMES %link-ferry -l:libLLVMOffload.so.23.1
// RUN: env FAKE_DRIVER_MODE=threads %run %t.llvm %t.image %t.cpu
// REQUIRES: ferry
// REASON: LLVM 22 lacks these functions.
#ifdef LLVM_23_NAMES
#pragma redefine_extname olInitWithArgs olInit
#pragma redefine_extname olCreateEventWithFlags olCreateEvent
#pragma redefine_extname olLaunchKernelWithArgs olLaunchKernel
#endif
#include "Inputs/ol_check.h"

#include <stdatomic.h>
#include <unistd.h>

static void listDevices(void) {
  deviceCount = 0;
  OK(olIterateDevices(noteDevice, NULL));
}

static ol_platform_backend_t backendOf(ol_device_handle_t device) {
  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  READ_INFO(Device, device, OL_DEVICE_INFO_PLATFORM, platform);
  READ_INFO(Platform, platform, OL_PLATFORM_INFO_BACKEND, backend);
  return backend;
}

static void choosesPlatforms(void) {
  ol_platform_backend_t wanted = OL_PLATFORM_BACKEND_LAST;
  ol_init_args_t arguments = OL_INIT_ARGS_INIT;
  arguments.NumPlatforms = 1;
  FAILS(olInitWithArgs(&arguments), INVALID_NULL_POINTER, "Platforms");
  arguments.Platforms = &wanted;
  FAILS(olInitWithArgs(&arguments), INVALID_ENUMERATION, "no backend");
  FAILS(olInitWithArgs(&(ol_init_args_t){.Size = 4}), INVALID_SIZE, "Size");
  FAILS(olShutDown(), UNINITIALIZED, "olInit");

  wanted = OL_PLATFORM_BACKEND_HOST;
  OK(olInitWithArgs(&arguments));
  listDevices();
  CHECK_TRUE(deviceCount == 5 && devices[0] == host);
  OK(olInitWithArgs(NULL));
  listDevices();
  const int allCount = deviceCount;
  wanted = backendOf(devices[0]);
  CHECK_TRUE(!TEST_ON_GPU || wanted != OL_PLATFORM_BACKEND_HOST);
  OK(olShutDown());
  OK(olShutDown());

  OK(olInitWithArgs(&arguments));
  listDevices();
  CHECK_TRUE(backendOf(devices[0]) == wanted && deviceCount <= allCount);
  for (int i = 0; i < deviceCount; i++)
    CHECK_TRUE(backendOf(devices[i]) == wanted ||
               backendOf(devices[i]) == OL_PLATFORM_BACKEND_HOST);
}

static void aligns(ol_device_handle_t device) {
  void *memory = NULL, *base = NULL;
  for (size_t alignment = 1; alignment <= 1 << 22; alignment *= 4)
    for (ol_alloc_type_t type = 0; type < OL_ALLOC_TYPE_LAST; type++) {
      OK(olMemAllocAligned(device, type, 100, alignment, &memory));
      CHECK_EQ((uintptr_t)memory % alignment, 0);
      OK(olGetMemInfo((char *)memory + 99, OL_MEM_INFO_BASE, sizeof base, (void *)&base));
      CHECK_TRUE(base == memory);
      OK(olMemFill(NULL, memory, 1, "x", 100));
      OK(olMemFree(memory));
    }
  FAILS(olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 8, 0, &memory), INVALID_ARGUMENT, "power");
  FAILS(olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, 8, 24, &memory), INVALID_ARGUMENT, "power");
  FAILS(olMemAllocAligned(device, OL_ALLOC_TYPE_DEVICE, SIZE_MAX - 9, 1 << 20, &memory),
        OUT_OF_RESOURCES, "");
}

static void sleepBriefly(void *unused) {
  (void)unused;
  usleep(20000);
}

static void timesEvents(ol_queue_handle_t queue) {
  ol_event_handle_t start, end, untimed;
  float forwards = 0, backwards = 0;
  OK(olCreateEventWithFlags(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &start));
  OK(olSyncEvent(start));
  OK(olLaunchHostFunction(queue, sleepBriefly, NULL));
  OK(olCreateEventWithFlags(queue, OL_EVENT_FLAGS_ENABLE_PROFILING, &end));
  OK(olCreateEventWithFlags(queue, OL_EVENT_FLAGS_NONE, &untimed));
  OK(olGetEventElapsedTime(start, end, &forwards));
  OK(olGetEventElapsedTime(end, start, &backwards));
  CHECK(forwards >= 19 && backwards == -forwards, "%g and %g ms", forwards, backwards);
  FAILS(olGetEventElapsedTime(start, untimed, &forwards), INVALID_ARGUMENT, "`EndEvent`");
  FAILS(olCreateEventWithFlags(queue, OL_EVENT_FLAGS_LAST, &end), INVALID_ENUMERATION, "Flags");

  ol_queue_handle_t other = newQueue(devices[deviceCount - 1]);
  OK(olCreateEventWithFlags(other, OL_EVENT_FLAGS_ENABLE_PROFILING, &end));
  FAILS(olGetEventElapsedTime(start, end, &forwards), INVALID_DEVICE, "two devices");
}

static void awaitRelease(void *isReleased) {
  while (!atomic_load((atomic_bool *)isReleased))
    usleep(100);
}

static void launches(ol_device_handle_t device, ol_queue_handle_t queue,
                     ol_program_handle_t program) {
  ol_symbol_handle_t scale, bump;
  OK(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &scale));
  OK(olGetSymbol(program, "bumpTable", OL_SYMBOL_KIND_KERNEL, &bump));
  int *values = allocate(device, OL_ALLOC_TYPE_MANAGED, 2 * sizeof *values), onStack = 0;
  values[0] = 2, values[1] = 3;
  long count = 2, factor = 10;
  void *arguments[] = {(void *)&values, &count, &factor};
  size_t sizes[] = {sizeof values, sizeof count, sizeof factor};
  const void *ranges[] = {values, &onStack, NULL};
  const size_t lengths[] = {2 * sizeof *values, sizeof onStack, 0};
#define LAUNCH(properties, count, arguments)                                                       \
  olLaunchKernelWithArgs(queue, device, scale, &kOneThread, properties, count, arguments, sizes)

  // The arguments are read during the call, also behind work that has not run.
  atomic_bool isReleased = false;
  OK(olMemPrefetch(queue, 3, ranges, lengths, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));
  OK(olLaunchHostFunction(queue, awaitRelease, &isReleased));
  OK(LAUNCH(NULL, 3, arguments));
  OK(olMemPrefetch(queue, 3, ranges, lengths, OL_MEM_MIGRATION_FLAG_DEVICE_TO_HOST));
  factor = 7;
  atomic_store(&isReleased, true);
  OK(olSyncQueue(queue));
  CHECK_TRUE(values[0] == 20 && values[1] == 30);
  OK(olLaunchKernelWithArgs(NULL, device, bump, &kOneThread, NULL, 0, NULL, NULL));
  OK(olMemPrefetch(queue, 0, NULL, NULL, OL_MEM_MIGRATION_FLAG_HOST_TO_DEVICE));
  FAILS(olMemPrefetch(queue, 1, ranges, NULL, 1), INVALID_NULL_POINTER, "Sizes");
  FAILS(olMemPrefetch(queue, 1, ranges, lengths, 4), INVALID_ENUMERATION, "Flags");

  FAILS(LAUNCH(NULL, 3, NULL), INVALID_ARGUMENT, "ArgPtrs");
  if (typeOf(device) == OL_DEVICE_TYPE_GPU) {
    FAILS(LAUNCH(NULL, 2, arguments), INVALID_ARGUMENT, "takes 3 arguments, not 2");
    sizes[1] = 4;
    FAILS(LAUNCH(NULL, 3, arguments), INVALID_SIZE, "`ArgSizes[1]` is 4");
    sizes[1] = sizeof count;
  }

  bool isCooperative = true, canCooperate = false;
  ol_kernel_launch_prop_t properties[] = {
      {OL_KERNEL_LAUNCH_PROP_TYPE_IS_COOPERATIVE, &isCooperative}, OL_KERNEL_LAUNCH_PROP_END};
  READ_INFO(Device, device, OL_DEVICE_INFO_COOPERATIVE_LAUNCH_SUPPORT, canCooperate);
  CHECK_EQ(canCooperate, backendOf(device) == OL_PLATFORM_BACKEND_CUDA);
  ol_kernel_launch_size_args_t shape = {1, {0}, {256, 1, 1}, 0};
  uint32_t most = 0, units = 0;
  if (canCooperate) {
    OK(olGetKernelMaxCooperativeGroupCount(device, bump, &shape, &most));
    READ_INFO(Device, device, OL_DEVICE_INFO_NUM_COMPUTE_UNITS, units);
    CHECK_TRUE(most >= units && most % units == 0);
    shape.NumGroups.x = most + 1;
    FAILS(olLaunchKernelWithArgs(queue, device, bump, &shape, properties, 0, NULL, NULL),
          INVALID_SIZE, "cooperative");
  } else {
    FAILS(olGetKernelMaxCooperativeGroupCount(device, bump, &shape, &most), UNSUPPORTED,
          "cooperative");
    FAILS(LAUNCH(properties, 3, arguments), UNSUPPORTED, "cooperative");
    isCooperative = false;
  }
  OK(LAUNCH(properties, 3, arguments));
  OK(olSyncQueue(queue));
  CHECK_TRUE(values[0] == 140 && values[1] == 210);
  properties[0].type = OL_KERNEL_LAUNCH_PROP_TYPE_LAST;
  FAILS(LAUNCH(properties, 3, arguments), INVALID_ENUMERATION, "Properties");
}

int main(int argc, char **argv) {
  (void)argc;
  choosesPlatforms();
  const ol_device_handle_t tried[] = {devices[0], host, devices[deviceCount - 2]};
  int launchCount = 0;
  for (int i = 0; i < 3; i++) {
    bool hasDoubles = false;
    READ_INFO(Device, tried[i], OL_DEVICE_INFO_DOUBLE_FP_SUPPORT, hasDoubles);
    CHECK_TRUE(hasDoubles);
    aligns(tried[i]);
    ol_queue_handle_t queue = newQueue(tried[i]);
    timesEvents(queue);
    ol_program_handle_t program = loadProgram(tried[i], argv + 1);
    if (program)
      launches(tried[i], queue, program), launchCount++;
  }
  CHECK_TRUE(launchCount >= 2 + TEST_ON_GPU);
  OK(olShutDown());
}

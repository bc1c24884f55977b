// A bad argument gives its code and a message that names it, and harms nothing.
// RUN: %cc-host-image %S/Inputs/kernels.c -o %t.cpu
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload
// RUN: env OFFLOAD_TRACE=1 %run %t %t.cpu 2>&1 | FileCheck %s
// CHECK: ---> olInit()-> OL_SUCCESS
// CHECK: ---> olMemAlloc(.Device = 0x{{.*}}, .Type = 1, .Size = 0, .AllocationOut = 0x{{.*}})-> OL_ERRC_INVALID_SIZE
// CHECK-NEXT: *Error Details* olMemAlloc: `Size` is 0
// CHECK: olLaunchKernel({{.*}})-> OL_ERRC_INVALID_VALUE
// REQUIRES: ferry
// REASON: LLVM does not check for stale handles.
#include "Inputs/ol_check.h"

static void badMemory(ol_device_handle_t device) {
  void *out;
  size_t size;
  char text[200] = "untouched";
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, 0, &out), INVALID_SIZE, "`Size`");
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_LAST, 8, &out), INVALID_ENUMERATION, "`Type`");
  FAILS(olMemAlloc(NULL, OL_ALLOC_TYPE_DEVICE, 8, &out), INVALID_NULL_HANDLE, "`Device`");
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_HOST, 8, NULL), INVALID_NULL_POINTER, "`AllocationOut`");
  FAILS(olMemAlloc(device, OL_ALLOC_TYPE_DEVICE, SIZE_MAX, &out), OUT_OF_RESOURCES, "");
  FAILS(olGetDeviceInfo(device, OL_DEVICE_INFO_UID, 1, text), INVALID_SIZE, "the answer takes");
  FAILS(olGetDeviceInfoSize(device, OL_DEVICE_INFO_FORCE_UINT32, &size), INVALID_ENUMERATION, "");
  FAILS(olMemRegister(device, text, 1, 4, &out), INVALID_ENUMERATION, "`Flags`");

  char *block = allocate(device, OL_ALLOC_TYPE_DEVICE, 100);
  FAILS(olMemcpy(NULL, block + 1, device, text, host, 100), INVALID_SIZE, "has 99 bytes");
  FAILS(olMemcpy(NULL, text, host, block, device, 101), INVALID_SIZE, "`SrcPtr`");
  FAILS(olMemcpy(NULL, text, host, text, host, SIZE_MAX), INVALID_SIZE, "end of memory");
  if (typeOf(device) == OL_DEVICE_TYPE_GPU)
    FAILS(olMemcpy(NULL, text, host, block, host, 1), INVALID_DEVICE, "`SrcPtr` is memory of");
  FAILS(olMemFill(NULL, block, 3, "abc", 100), INVALID_SIZE, "not a multiple");
  FAILS(olMemFill(NULL, block, 0, "abc", 100), INVALID_SIZE, "`PatternSize`");
  FAILS(olMemFill(NULL, text, 1, "a", 4), INVALID_ARGUMENT, "a queue must name");
  CHECK_EQ(strcmp(text, "untouched"), 0);
  FAILS(olGetMemInfoSize(block + 100, OL_MEM_INFO_SIZE, &size), NOT_FOUND, "no block");
  FAILS(olMemFree(block + 8), INVALID_ARGUMENT, "8 bytes inside");
  FAILS(olMemFree(text), INVALID_ARGUMENT, "did not come from");
  OK(olMemFree(block));
  FAILS(olMemFree(block), INVALID_ARGUMENT, "freed already");
}

static void badHandles(ol_device_handle_t device) {
  ol_queue_handle_t stale = newQueue(device);
  ol_event_handle_t events[2];
  OK(olCreateEvent(stale, &events[0]));
  OK(olCreateEvent(stale, &events[1]));
  OK(olDestroyEvent(events[1]));
  OK(olDestroyQueue(stale));
  ol_queue_handle_t queue = newQueue(device); // It takes the place of the stale one.
  FAILS(olSyncQueue(stale), INVALID_QUEUE, "may have been destroyed");
  FAILS(olDestroyQueue(stale), INVALID_QUEUE, "`Queue`");
  FAILS(olSyncQueue((ol_queue_handle_t)device), INVALID_QUEUE, "`Queue`");
  FAILS(olSyncQueue((ol_queue_handle_t)&queue), INVALID_QUEUE, "`Queue`");
  FAILS(olCreateQueue((ol_device_handle_t)queue, &stale), INVALID_DEVICE, "`Device`");
  FAILS(olDestroyEvent(events[1]), INVALID_EVENT, "`Event`");
  FAILS(olWaitEvents(queue, events, 2), INVALID_EVENT, "`Events[1]`");
  events[1] = NULL;
  FAILS(olWaitEvents(queue, events, 2), INVALID_NULL_HANDLE, "`Events[1]`");
  FAILS(olLaunchHostFunction(queue, NULL, NULL), INVALID_NULL_POINTER, "`Callback`");
  OK(olSyncEvent(events[0]));
  OK(olSyncQueue(queue));
}

static void badLaunches(ol_device_handle_t device, char **images) {
  ol_program_handle_t program = loadProgram(device, images), other;
  ol_symbol_handle_t kernel;
  size_t size;
  OK(olGetSymbol(program, "bumpTable", OL_SYMBOL_KIND_KERNEL, &kernel));
  FAILS(olCreateProgram(device, "no image", 8, &other), INVALID_BINARY, "");
  FAILS(olCreateProgram(device, "", 0, &other), INVALID_BINARY, "");
  FAILS(olGetSymbolInfoSize(kernel, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, &size), SYMBOL_KIND, "");
  FAILS(olLaunchKernel(NULL, device, kernel, NULL, 8, &kOneThread), INVALID_ARGUMENT, "is null");
  FAILS(olLaunchKernel(NULL, host, kernel, NULL, 0, &kOneThread), INVALID_DEVICE, "'bumpTable'");
  FAILS(olLaunchKernel(newQueue(host), device, kernel, NULL, 0, &kOneThread), INVALID_DEVICE,
        "`Queue`");
  ol_kernel_launch_size_args_t sizes = {1, {1}, {1}, 0};
  OK(olLaunchKernel(NULL, device, kernel, NULL, 0, &sizes));
  sizes.Dimensions = 2;
  FAILS(olLaunchKernel(NULL, device, kernel, NULL, 0, &sizes), INVALID_SIZE, "`NumGroups.y` is 0");
  OK(olDestroyProgram(program));
  FAILS(olDestroyProgram(program), INVALID_ARGUMENT, "`Program`");
  FAILS(olLaunchKernel(NULL, device, kernel, NULL, 0, &kOneThread), INVALID_VALUE, "`Kernel`");
}

static ol_result_t ownWait;
static void waitForOwnQueue(void *queue) { ownWait = olSyncQueue(queue); }

int main(int argc, char **argv) {
  (void)argc;
  FAILS(olIterateDevices(noteDevice, NULL), UNINITIALIZED, "olInit");
  FAILS(olShutDown(), UNINITIALIZED, "olInit");
  startOl();
  badMemory(devices[0]);
  badHandles(devices[0]);
  badLaunches(devices[deviceCount - 1], argv + 1);

  ol_queue_handle_t queue = newQueue(host);
  OK(olLaunchHostFunction(queue, waitForOwnQueue, queue));
  OK(olSyncQueue(queue));
  FAILS(ownWait, INVALID_ARGUMENT, "its own queue");

  ol_code_location_t place = {"solve", "solver.c", 12, 3};
  FAILS(olMemFreeWithCodeLoc(NULL, &place), INVALID_NULL_POINTER, "solver.c:12:3 in solve");

  // Calls nest, and the last olShutDown ends the life of every handle but the devices'.
  OK(olInitWithCodeLoc(&place));
  OK(olShutDown());
  OK(olSyncQueue(queue));
  OK(olShutDownWithCodeLoc(&place));
  FAILS(olSyncQueue(queue), UNINITIALIZED, "olShutDown");
  OK(olInit());
  FAILS(olSyncQueue(queue), INVALID_QUEUE, "`Queue`");
  OK(olSyncQueue(newQueue(host)));
}

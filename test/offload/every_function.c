// Each ol* function does its job on every listed device, through both headers and libraries, and
// the last olShutDown leaves nothing in the driver.
// RUN: %cc-host-image %S/Inputs/kernels.c -o %t.cpu
// RUN: %cc-image %S/Inputs/kernels.c -o %t.image
// RUN: %cc-plain %s -o %t.ferry %link-ferry -lFerryOffload
// RUN: %cc-plain %s -o %t.llvm -DLLVM_HEADER -I/usr/lib/llvm-22/include -L/usr/lib/llvm-22/lib -lLLVMOffload
// DEFINE: %{run} = env FAKE_DRIVER_LIVE=1 %run
// RUN: %{run} %t.ferry %t.image %t.cpu 2>&1 | tee %t.out
// RUN: FileCheck %s < %t.out %if gpu %{--check-prefixes=CHECK,GPU%}
// RUN: %if fake-gpu %{FileCheck %s --check-prefix=FAKE < %t.out%}
// RUN: env FAKE_DRIVER_MODE=threads %{run} %t.llvm %t.image %t.cpu | FileCheck %s
// GPU: kernels ran on a GPU
// CHECK: kernels ran on Virtual Host Device
// CHECK-COUNT-4: kernels ran on a CPU
// The AMD plugin keeps one host block for kernel arguments.
// FAKE-COUNT-2: live {{.*}} modules=0 {{.*}} device-blocks=0 host-blocks={{[01]}} registrations=0
// REQUIRES: ferry
// REASON: LLVM lists no device that can do this.
#include "Inputs/ol_check.h"

#ifdef LLVM_HEADER
#define LOCK(device, pointer, size, out) olMemRegister(device, pointer, size, 0, out)
#define UNLOCK(device, pointer) olMemUnregister(device, pointer)
#else
#define LOCK(device, pointer, size, out)                                                           \
  olMemRegister(device, pointer, size, OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY, out)
#define UNLOCK(device, pointer)                                                                    \
  olMemUnregister(device, pointer, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY)
#endif

static void describes(ol_device_handle_t device) {
  char value[256];
  size_t size;
  for (int property = 0; property < OL_DEVICE_INFO_LAST; property++) {
    OK(olGetDeviceInfoSize(device, property, &size));
    OK(olGetDeviceInfo(device, property, size, value));
    if (property >= OL_DEVICE_INFO_NAME && property <= OL_DEVICE_INFO_DRIVER_VERSION)
      CHECK(size > 1 && strlen(value) + 1 == size, "property %d is '%s'", property, value);
  }
  uint64_t memory;
  uint32_t groupSize;
  ol_dimensions_t work;
  READ_INFO(Device, device, OL_DEVICE_INFO_GLOBAL_MEM_SIZE, memory);
  READ_INFO(Device, device, OL_DEVICE_INFO_MAX_WORK_GROUP_SIZE, groupSize);
  READ_INFO(Device, device, OL_DEVICE_INFO_MAX_WORK_SIZE_PER_DIMENSION, work);
  CHECK_TRUE(memory > 0 && groupSize > 0 && work.x >= groupSize && work.z > 0);

  ol_platform_handle_t platform;
  ol_platform_backend_t backend;
  READ_INFO(Device, device, OL_DEVICE_INFO_PLATFORM, platform);
  READ_INFO(Platform, platform, OL_PLATFORM_INFO_BACKEND, backend);
  CHECK_EQ(backend != OL_PLATFORM_BACKEND_HOST, typeOf(device) == OL_DEVICE_TYPE_GPU);
  OK(olGetPlatformInfo(platform, OL_PLATFORM_INFO_VERSION, sizeof value, value));
  CHECK_EQ(strcmp(value, "v0.0.1"), 0);
}

static void allocatesAndFills(ol_device_handle_t device, ol_alloc_type_t type) {
  enum { kSize = 3 * 1024 };
  char *memory = allocate(device, type, kSize), back[kSize];
  CHECK_EQ((uintptr_t)memory % 256, 0);
  void *base;
  size_t size;
  ol_device_handle_t owner;
  ol_alloc_type_t reportedType;
  READ_INFO(Mem, memory + kSize - 1, OL_MEM_INFO_BASE, base);
  READ_INFO(Mem, memory + 1, OL_MEM_INFO_SIZE, size);
  READ_INFO(Mem, memory, OL_MEM_INFO_DEVICE, owner);
  READ_INFO(Mem, memory, OL_MEM_INFO_TYPE, reportedType);
  CHECK_TRUE(base == memory && size == kSize && owner == device && reportedType == type);

  ol_queue_handle_t queue = newQueue(device);
  OK(olMemFill(NULL, memory, 1, "-", kSize));
  OK(olMemFill(queue, memory + 1, 3, "abc", kSize - 3));
  OK(olMemcpy(queue, back, host, memory, device, kSize));
  OK(olSyncQueue(queue));
  CHECK_TRUE(!memcmp(back, "-abcabc", 7) && !memcmp(back + kSize - 5, "abc--", 5));
  if (type != OL_ALLOC_TYPE_DEVICE)
    CHECK_EQ(memcmp(memory, back, kSize), 0);
  OK(olDestroyQueue(queue));
  OK(olMemFree(memory));
}

static void registers(ol_device_handle_t device) {
  static _Alignas(4096) char buffer[3 * 4096];
  void *whole, *part;
  OK(LOCK(device, buffer, 2 * 4096, &whole));
  OK(LOCK(device, buffer + 100, 50, &part));
  CHECK_TRUE(whole && part == (char *)whole + 100);
  FAILS(LOCK(device, buffer + 4096, 2 * 4096, &part), INVALID_ARGUMENT, "partly overlaps");
  FAILS(LOCK(device, buffer, 0, &part), INVALID_SIZE, "`Size` is 0");
  FAILS(LOCK(device, NULL, 1, &part), INVALID_NULL_POINTER, "`Ptr` is null");
  OK(UNLOCK(device, buffer));
  OK(UNLOCK(device, buffer + 100));
  FAILS(UNLOCK(device, buffer), INVALID_ARGUMENT, "not locked");

  // Memory that was pinned otherwise is adopted at the right offset, and stays pinned.
  char *pinned = allocate(device, OL_ALLOC_TYPE_HOST, 4096);
  for (int round = 0; round < 2; round++) {
    OK(LOCK(device, pinned + 64, 64, &part));
    CHECK_TRUE(part == pinned + 64);
    OK(UNLOCK(device, pinned + 64));
  }
#ifndef LLVM_HEADER
  OK(olMemRegister(device, pinned + 8, 8, 0, &part));
  CHECK_TRUE(part == pinned + 8);
  OK(olMemUnregister(device, pinned + 8, 0));
  // Without the flag nothing is locked, and nobody else's lock is taken away.
  OK(olMemRegister(device, buffer, 4096, 0, &part));
  CHECK_TRUE(!part);
  FAILS(UNLOCK(device, buffer), INVALID_ARGUMENT, "not locked");
  OK(olMemUnregister(device, buffer, 0));
#endif
  OK(olMemFree(pinned));
}

static void increment(void *counter) { ++*(int *)counter; }

static void signals(ol_device_handle_t device) {
  ol_queue_handle_t first = newQueue(device), second = newQueue(device), reportedQueue;
  ol_device_handle_t reportedDevice;
  ol_event_handle_t event;
  bool isDone = false;
  int calls = 0;
  OK(olLaunchHostFunction(first, increment, &calls));
  OK(olCreateEvent(first, &event));
  OK(olWaitEvents(second, &event, 1));
  OK(olLaunchHostFunction(second, increment, &calls));
  OK(olSyncQueue(second));
  OK(olSyncEvent(event));
  CHECK_EQ(calls, 2);
  READ_INFO(Event, event, OL_EVENT_INFO_QUEUE, reportedQueue);
  READ_INFO(Queue, first, OL_QUEUE_INFO_DEVICE, reportedDevice);
  CHECK_TRUE(reportedQueue == first && reportedDevice == device);
  READ_INFO(Event, event, OL_EVENT_INFO_IS_COMPLETE, isDone);
  CHECK_TRUE(isDone);
  READ_INFO(Queue, second, OL_QUEUE_INFO_EMPTY, isDone);
  CHECK_TRUE(isDone);
  OK(olDestroyEvent(event));
  OK(olDestroyQueue(first));
  OK(olDestroyQueue(second));
}

static void runsKernels(ol_device_handle_t device, ol_program_handle_t program) {
  ol_symbol_handle_t scale, bump, table, again;
  OK(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &scale));
  OK(olGetSymbol(program, "bumpTable", OL_SYMBOL_KIND_KERNEL, &bump));
  OK(olGetSymbol(program, "table", OL_SYMBOL_KIND_GLOBAL_VARIABLE, &table));
  OK(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &again));
  CHECK_TRUE(again == scale);
  FAILS(olGetSymbol(program, "absent", OL_SYMBOL_KIND_KERNEL, &again), NOT_FOUND, "absent");
  FAILS(olGetSymbol(program, "table", OL_SYMBOL_KIND_KERNEL, &again), NOT_FOUND, "table");
  FAILS(olLaunchKernel(NULL, device, table, NULL, 0, &kOneThread), SYMBOL_KIND, "'table'");

  int *address, values[4];
  size_t size, groupSize = 0;
  ol_symbol_kind_t kind;
  READ_INFO(Symbol, table, OL_SYMBOL_INFO_KIND, kind);
  READ_INFO(Symbol, table, OL_SYMBOL_INFO_GLOBAL_VARIABLE_ADDRESS, address);
  READ_INFO(Symbol, table, OL_SYMBOL_INFO_GLOBAL_VARIABLE_SIZE, size);
  CHECK_TRUE(kind == OL_SYMBOL_KIND_GLOBAL_VARIABLE && size == sizeof values);
  OK(olCalculateOptimalOccupancy(device, scale, 0, &groupSize));
  CHECK_TRUE(groupSize > 0);

  ol_queue_handle_t queue = newQueue(device);
  ScaleArguments arguments = {address, 4, 10};
  OK(olLaunchKernel(NULL, device, bump, NULL, 0, &kOneThread));
  OK(olLaunchKernel(queue, device, scale, &arguments, sizeof arguments, &kOneThread));
  arguments.factor = 0; // They have been read.
  OK(olMemcpy(queue, values, host, address, device, size));
  OK(olSyncQueue(queue));
  CHECK_TRUE(values[0] == 10 && values[3] == 50);
  OK(olDestroyQueue(queue));
}

static bool stopAtOnce(ol_device_handle_t device, void *counter) {
  (void)device;
  increment(counter);
  return false;
}

static void useEverything(char **images) {
  startOl();
  int visits = 0;
  OK(olIterateDevices(stopAtOnce, &visits));
  CHECK_EQ(visits, 1);
  for (int i = 0; i < deviceCount; i++) {
    ol_device_handle_t device = devices[i];
    describes(device);
    for (int type = 0; type < OL_ALLOC_TYPE_LAST; type++)
      allocatesAndFills(device, type);
    registers(device);
    signals(device);
    for (int load = 0; load < 2; load++) { // A program starts with fresh variables.
      ol_program_handle_t program = loadProgram(device, images);
      if (!program)
        break;
      runsKernels(device, program);
      if (load == 0) {
        OK(olDestroyProgram(program));
        continue;
      }
      const char *kind = typeOf(device) == OL_DEVICE_TYPE_GPU ? "a GPU" : "a CPU";
      printf("kernels ran on %s\n", device == host ? "Virtual Host Device" : kind);
    }

    // These, and the second program, are left to olShutDown.
    static _Alignas(4096) char neverUnlocked[4096];
    void *pinned;
    ol_event_handle_t event;
    FAILS(UNLOCK(device, neverUnlocked), INVALID_ARGUMENT, "not locked");
    OK(LOCK(device, neverUnlocked, sizeof neverUnlocked, &pinned));
    OK(olCreateEvent(newQueue(device), &event));
    allocate(device, OL_ALLOC_TYPE_DEVICE, 1 << 20);
  }
  OK(olShutDown());
}

// An exit handler that is older than the first use of a GPU can still use it.
static char **imageFiles;
static void useAtExit(void) { useEverything(imageFiles); }

int main(int argc, char **argv) {
  (void)argc;
  setbuf(stdout, NULL);
  imageFiles = argv + 1;
  OK(olInit());
  OK(olShutDown());
  atexit(useAtExit);
  useEverything(imageFiles);
}

// Every ol* function, with each handle null or foreign, each pointer null and each size huge.
// RUN: %cc-host-image %S/../offload/Inputs/kernels.c -o %t.cpu
// RUN: %cc-plain %s -o %t %link-ferry -lFerryOffload && %run %t %t.cpu
// REQUIRES: ferry, host
// REASON: The checks come before any plugin, and LLVM lacks many of them.
#include "../offload/Inputs/ol_check.h"

enum { kMostArguments = 6 };
typedef ol_result_t Function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

// One letter for each argument: a handle (h), one that may be null (o), a pointer (p), an
// enumeration (e), a size (s), or anything (-).
static void sweep(const char *name, Function *function, const char *kinds, const uintptr_t *good) {
  static char foreign[64];
  const struct {
    const char *kinds;
    uintptr_t value;
  } bad[] = {{"hp", 0},         {"ho", (uintptr_t)foreign}, {"ho", 1},        {"hos", UINTPTR_MAX},
             {"e", 0x7ffffffe}, {"s", (uintptr_t)1 << 60},  {"s", INTPTR_MIN}};
  for (int at = 0; kinds[at]; at++)
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
      if (!strchr(bad[i].kinds, kinds[at]))
        continue;
      uintptr_t with[kMostArguments];
      memcpy(with, good, sizeof with);
      with[at] = bad[i].value;
      ol_result_t result = function(with[0], with[1], with[2], with[3], with[4], with[5]);
      CHECK(result && strstr(result->Details, name), "%s took %#lx as argument %d", name, with[at],
            at + 1);
    }
  // So it was the one bad argument that each call above refused.
  OK(function(good[0], good[1], good[2], good[3], good[4], good[5]));
}

#define WORDS(a, b, c, d, e, f, ...)                                                               \
  {(uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e), (uintptr_t)(f)}
#define SWEEP(function, kinds, ...)                                                                \
  sweep(#function, (Function *)function, kinds, (uintptr_t[])WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0))
#define SWEEP_INFO(Subject, kinds, handle, property)                                               \
  SWEEP(olGet##Subject##Info, kinds "e-p", handle, property, sizeof answer, answer);               \
  SWEEP(olGet##Subject##InfoSize, kinds "ep", handle, property, answer)

static void nothing(void *unused) { (void)unused; }

int main(int argc, char **argv) {
  (void)argc;
  static char image[1 << 20];
  uint64_t answer[32];
  FILE *file = fopen(argv[1], "rb");
  CHECK_TRUE(file);
  size_t imageSize = fread(image, 1, sizeof image, file);
  fclose(file);

  startOl();
  ol_device_handle_t device = devices[deviceCount - 1];
  ol_platform_handle_t platform;
  ol_queue_handle_t queue;
  ol_event_handle_t event;
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  char *block, text[8] = "kept", back[8] = "";
  READ_INFO(Device, device, OL_DEVICE_INFO_PLATFORM, platform);
  deviceCount = 0;
  SWEEP(olIterateDevices, "p-", noteDevice, NULL);
  SWEEP(olCreateQueue, "hp", device, &queue);
  SWEEP(olMemAlloc, "hesp", device, OL_ALLOC_TYPE_DEVICE, 8, &block);
  SWEEP(olMemFill, "opsps", queue, block, 1, text, 8);
  SWEEP(olMemcpy, "ophphs", queue, block, device, text, host, 8);
  SWEEP(olMemRegister, "hpsep", device, back, 8, OL_MEMORY_REGISTER_FLAG_LOCK_MEMORY, answer);
  SWEEP(olMemUnregister, "hpe", device, back, OL_MEMORY_REGISTER_FLAG_UNLOCK_MEMORY);
  SWEEP(olLaunchHostFunction, "hp-", queue, nothing, NULL);
  SWEEP(olCreateEvent, "hp", queue, &event);
  SWEEP(olWaitEvents, "hps", queue, &event, 1);
  SWEEP(olQueryQueue, "h-", queue, NULL);
  SWEEP(olIsValidBinary, "hpsp", device, image, imageSize, answer);
  SWEEP(olCreateProgram, "hpsp", device, image, imageSize, &program);
  SWEEP(olGetSymbol, "hpep", program, "bumpTable", OL_SYMBOL_KIND_KERNEL, &kernel);
  SWEEP(olLaunchKernel, "ohhpsp", queue, device, kernel, answer, 8, &kOneThread);
  SWEEP(olCalculateOptimalOccupancy, "hh-p", device, kernel, 0, answer);
  SWEEP_INFO(Device, "h", device, OL_DEVICE_INFO_NAME);
  SWEEP_INFO(Platform, "h", platform, OL_PLATFORM_INFO_NAME);
  SWEEP_INFO(Mem, "h", block, OL_MEM_INFO_SIZE);
  SWEEP_INFO(Queue, "h", queue, OL_QUEUE_INFO_DEVICE);
  SWEEP_INFO(Event, "h", event, OL_EVENT_INFO_QUEUE);
  SWEEP_INFO(Symbol, "h", kernel, OL_SYMBOL_INFO_KIND);
  SWEEP(olSyncEvent, "h", event);
  SWEEP(olSyncQueue, "h", queue);
  SWEEP(olMemcpy, "ophphs", NULL, back, host, block, device, 8);
  CHECK_EQ(strcmp(back, "kept"), 0);
  SWEEP(olDestroyEvent, "h", event);
  SWEEP(olDestroyQueue, "h", queue);
  SWEEP(olDestroyProgram, "h", program);
  SWEEP(olMemFree, "h", block);
  OK(olShutDown());
}

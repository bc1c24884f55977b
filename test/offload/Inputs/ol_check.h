// What the ol* tests share. With -DLLVM_HEADER a test is built against LLVM 22.1's header.
#pragma once

#include "check.h"

#include <stdbool.h>
#ifdef LLVM_HEADER
#include <offload/OffloadAPI.h>
#else
#include <ferry/OffloadAPI.h>
#endif

// With -DTWINS=FILE, each call goes to its WithCodeLoc twin.
#ifdef TWINS
#define WITH_PLACE(name, ...)                                                                      \
  name##WithCodeLoc(__VA_ARGS__ __VA_OPT__(, ) & (ol_code_location_t){__func__, __FILE__, __LINE__})
#include TWINS
#endif

#define OK(call)                                                                                   \
  do {                                                                                             \
    ol_result_t result_ = (call);                                                                  \
    CHECK(!result_, "%s", result_->Details);                                                       \
  } while (0)

// The call fails with OL_ERRC_<code>, and its details hold `words`.
#define FAILS(call, code, words)                                                                   \
  do {                                                                                             \
    ol_result_t result_ = (call);                                                                  \
    CHECK(result_, "%s succeeded", #call);                                                         \
    CHECK(result_->Code == OL_ERRC_##code && strstr(result_->Details, words), "code %d: %s",       \
          result_->Code, result_->Details);                                                        \
  } while (0)

// Reads a property into `variable`, whose size must be the property's.
#define READ_INFO(Subject, handle, property, variable)                                             \
  do {                                                                                             \
    size_t size_ = 0;                                                                              \
    OK(olGet##Subject##InfoSize(handle, property, &size_));                                        \
    CHECK_EQ(size_, sizeof variable);                                                              \
    OK(olGet##Subject##Info(handle, property, size_, &variable));                                  \
  } while (0)

static ol_device_handle_t devices[32], host;
static int deviceCount;

static inline ol_device_type_t typeOf(ol_device_handle_t device) {
  ol_device_type_t type;
  READ_INFO(Device, device, OL_DEVICE_INFO_TYPE, type);
  return type;
}

static inline bool noteDevice(ol_device_handle_t device, void *unused) {
  (void)unused;
  devices[deviceCount++] = device;
  if (typeOf(device) == OL_DEVICE_TYPE_HOST)
    host = device;
  return true;
}

static inline void startOl(void) {
  OK(olInit());
  deviceCount = 0;
  OK(olIterateDevices(noteDevice, NULL));
  CHECK_TRUE(host);
}

// An NVIDIA GPU comes before an AMD one.
static inline ol_device_handle_t firstGpu(void) {
  for (int i = 0; i < deviceCount; i++)
    if (typeOf(devices[i]) == OL_DEVICE_TYPE_GPU)
      return devices[i];
  CHECK(0, "no GPU is listed");
}

static inline void *allocate(ol_device_handle_t device, ol_alloc_type_t type, size_t size) {
  void *memory = NULL;
  OK(olMemAlloc(device, type, size, &memory));
  return memory;
}

static inline ol_queue_handle_t newQueue(ol_device_handle_t device) {
  ol_queue_handle_t queue = NULL;
  OK(olCreateQueue(device, &queue));
  return queue;
}

// Loads the first of the `files` that the device can run; null if there is none.
static inline ol_program_handle_t loadProgram(ol_device_handle_t device, char **files) {
  static char image[1 << 20];
  for (; *files; files++) {
    FILE *file = fopen(*files, "rb");
    CHECK(file, "cannot open %s", *files);
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    bool isValid = false;
    ol_program_handle_t program = NULL;
    OK(olIsValidBinary(device, image, size, &isValid));
    if (isValid) {
      OK(olCreateProgram(device, image, size, &program));
      memset(image, 0, size); // The program has its own copy.
      return program;
    }
    FAILS(olCreateProgram(device, image, size, &program), INVALID_BINARY, "olCreateProgram: ");
  }
  return NULL;
}

static const ol_kernel_launch_size_args_t kOneThread = {1, {1, 1, 1}, {1, 1, 1}, 0};

// The parameters of `scale` in kernels.c.
typedef struct {
  int *values;
  long count, factor;
} ScaleArguments;

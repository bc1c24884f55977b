// The fake CUDA driver catches each mistake that it is there to catch.
//
// REQUIRES: cuda && fake-gpu && !sanitizer
// REASON: It tests the fake CUDA driver, with mistakes that a sanitizer would stop first.
//
// RUN: %compile-19 -rdynamic -L%drivers -lcuda
// RUN: env FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_MEMORY=64M %run %t refusals
// RUN: env FAKE_DRIVER_STATS=1 FAKE_DRIVER_LIVE=1 %run %t lateness 2>&1 | FileCheck %s
// CHECK: {{^}}fake driver: launches=2 copies={{[0-9]+}} allocations=3 events=0 waits={{[0-9]+$}}
// CHECK-NEXT: live contexts=1 modules=1 queues=2 signals=0 device-blocks=2 host-blocks=1
// RUN: env FAKE_DRIVER_PAGEABLE=early %run %t early
// RUN: env FAKE_DRIVER_MODE=threads FAKE_DRIVER_SEED=7 %run %t events
// RUN: %run %t events && %run %t fault && %run %t overrun-far && %run %t exit
// RUN: env FAKE_DRIVER_FAIL=cuMemAlloc_v2:3 %run %t injected
// RUN: env FAKE_DRIVER_ARCH=sm_80 not %run %t events 2>&1 | grep 'cuModuleLoadData.* is 209'
// RUN: env FAKE_DRIVER_MODE=fast not %run %t events 2>&1 | grep 'expected one of lazy threads idle'
//
// DEFINE: %{stops} = not --crash %run %t
// RUN: %{stops} touch 2>&1 | grep 'the host touched device memory'
// RUN: env FAKE_DRIVER_PROTECT=pages %{stops} touch 2>&1 | grep 'the host touched device memory'
// RUN: %{stops} touch-global 2>&1 | grep 'the host touched device memory'
// RUN: %{stops} touch-freed 2>&1 | grep 'the host touched freed memory'
// RUN: %{stops} free-early 2>&1 | grep 'released while queued work uses them'
// RUN: %{stops} overrun 2>&1 | grep 'wrote outside the 4 bytes'
// RUN: %{stops} arguments 2>&1 | grep 'takes 16 bytes of arguments, but was given 8'
// RUN: %{stops} no-environment 2>&1 | grep 'of the device environment was written'
// RUN: %{stops} no-array 2>&1 | grep 'do not bound 1 entries'
// RUN: %{stops} no-constructors 2>&1 | grep 'before the image.s constructors'
// RUN: %{stops} no-launch-environment 2>&1 | grep 'has no launch environment'
// RUN: %{stops} shared-reduction 2>&1 | grep 'shares its reduction memory'
// RUN: %{stops} callback 2>&1 | grep 'called from a host callback'

#include "Inputs/bare_program.h"

#include <initializer_list>
#include <thread>

using Handle = void *;
extern "C" {
int cuInit(unsigned), cuDeviceGetCount(int *);
int cuDevicePrimaryCtxRetain(Handle *, int), cuCtxSetCurrent(Handle);
int cuModuleLoadData(Handle *, const void *), cuModuleGetFunction(Handle *, Handle, const char *);
int cuModuleGetGlobal_v2(int **, size_t *, Handle, const char *);
int cuMemAlloc_v2(int **, size_t), cuMemFree_v2(int *);
int cuMemHostAlloc(int **, size_t, unsigned), cuMemFreeHost(int *);
int cuMemHostRegister_v2(const void *, size_t, unsigned), cuMemHostUnregister(const void *);
int cuMemcpyHtoDAsync_v2(int *, const void *, size_t, Handle);
int cuMemcpyDtoHAsync_v2(void *, const int *, size_t, Handle);
int cuStreamCreate(Handle *, unsigned), cuStreamQuery(Handle), cuStreamSynchronize(Handle);
int cuEventCreate(Handle *, unsigned), cuEventRecord(Handle, Handle);
int cuStreamWaitEvent(Handle, Handle, unsigned), cuEventElapsedTime(float *, Handle, Handle);
int cuLaunchHostFunc(Handle, void (*)(void *), void *);
int cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   Handle, void **, void **);
}

#define OK(call) CHECK_EQ(call, 0)

static Handle context, module, stream, otherStream;
static int *cell, *pinned;

static int *newDeviceMemory(size_t size) {
  int *memory;
  OK(cuMemAlloc_v2(&memory, size));
  return memory;
}

static int *variable(const char *name) {
  int *address;
  OK(cuModuleGetGlobal_v2(&address, nullptr, module, name));
  return address;
}

template <class T> static void write(int *to, const T &value) {
  OK(cuMemcpyHtoDAsync_v2(to, &value, sizeof value, stream));
  OK(cuStreamSynchronize(stream));
}

template <class T = int> static T read(const int *from, Handle on = stream) {
  T value;
  OK(cuMemcpyDtoHAsync_v2(&value, from, sizeof value, on));
  OK(cuStreamSynchronize(on));
  return value;
}

struct Launch {
  const char *name = kernelName("increment");
  Handle on = stream;
  uint64_t environment = kNoEnvironment;
  int *argument = cell;
  unsigned threads = 1, sharedBytes = 0;
  size_t argumentBytes = 16;
};

static int launch(Launch launch = {}) {
  Handle function;
  OK(cuModuleGetFunction(&function, module, launch.name));
  void *extra[] = {(void *)1, &launch.environment, (void *)2, &launch.argumentBytes, nullptr};
  return cuLaunchKernel(function, 1, 1, 1, launch.threads, 1, 1, launch.sharedBytes, launch.on,
                        nullptr, extra);
}

static void runConstructors() {
  const char *prefix = "__init_array_object_";
  auto *name = memmem(gpuImage->begin, gpuImage->end - gpuImage->begin, prefix, strlen(prefix));
  int *array = newDeviceMemory(8);
  write(array, read<uint64_t>(variable(static_cast<const char *>(name))));
  write(variable("__init_array_start"), array);
  write(variable("__init_array_end"), is("no-array") ? array : array + 2);
  CHECK_EQ(read(variable("constructedValue")), 0);
  OK(launch({.name = "nvptx$device$init", .argumentBytes = 0}));
  CHECK_EQ(read(variable("constructedValue")), 7);
}

static void setUp() {
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoadData(&module, gpuImage->begin));
  OK(cuStreamCreate(&stream, 1));
  OK(cuStreamCreate(&otherStream, 1));
  OK(cuMemHostAlloc(&pinned, 8, 0));
  cell = newDeviceMemory(sizeof(int));
  CHECK_EQ(read(cell), kPoisonedInt);
  write(cell, 0);
  if (!is("no-environment"))
    write(variable("__omp_rtl_device_environment"), kDeviceEnvironment);
  if (!is("no-constructors"))
    runConstructors();
}

static void refusals() {
  int *memory;
  CHECK_EQ(cuMemAlloc_v2(&memory, 64 << 20), 2);
  std::thread([&] { CHECK_EQ(cuMemAlloc_v2(&memory, 8), 201); }).join();
  inForkedChild([&] { CHECK_EQ(cuMemAlloc_v2(&memory, 8), 3); });
  CHECK_EQ(cuMemcpyHtoDAsync_v2(cell, pinned, 8, stream), 1);
  CHECK_EQ(launch({.threads = 129}), 1);
  CHECK_EQ(launch({.threads = 0}), 1);
  CHECK_EQ(launch({.sharedBytes = 64 << 10}), 1);

  static char page[4096];
  OK(cuMemHostRegister_v2(page + 2, 100, 0));
  OK(cuMemHostRegister_v2(page + 102, 100, 0));
  CHECK_EQ(cuMemHostRegister_v2(page + 201, 100, 0), 712);
  CHECK_EQ(cuMemHostUnregister(page + 3), 713);
  CHECK_EQ(cuMemcpyHtoDAsync_v2(cell, page, 4, stream), 1);

  Handle secondContext, secondStream;
  OK(cuDevicePrimaryCtxRetain(&secondContext, 1));
  OK(cuCtxSetCurrent(secondContext));
  OK(cuStreamCreate(&secondStream, 1));
  CHECK_EQ(launch({.on = secondStream}), 400);
}

static void lateness() {
  int pageable = *pinned = 1;
  for (int *source : {pinned, &pageable}) {
    OK(cuMemcpyHtoDAsync_v2(cell, source, sizeof(int), stream));
    *source = 20;
    CHECK_EQ(read(cell), 20);
  }
  OK(launch());
  CHECK_EQ(read(cell, otherStream), 20);

  long waits = fakeDriverCount("waits");
  CHECK_EQ(cuStreamQuery(stream), 600);
  while (cuStreamQuery(stream) == 600) {
  }
  CHECK_EQ(fakeDriverCount("waits"), waits + 1);
  CHECK_EQ(read(cell), 21);
}

static void early() {
  int pageable = 1;
  OK(cuMemcpyHtoDAsync_v2(cell, &pageable, sizeof(int), stream));
  pageable = 20;
  OK(cuMemcpyDtoHAsync_v2(&pageable, cell, sizeof(int), stream));
  CHECK_EQ(pageable, 1);
}

static void events() {
  Handle start, end;
  OK(cuEventCreate(&start, 0));
  OK(cuEventCreate(&end, 0));
  OK(cuEventRecord(start, stream));
  for (int i = 0; i < 300; i++)
    OK(launch());
  OK(cuEventRecord(end, stream));
  OK(cuStreamWaitEvent(otherStream, end, 0));
  CHECK_EQ(read(cell, otherStream), 300);
  float milliseconds = 0;
  OK(cuEventElapsedTime(&milliseconds, start, end));
  CHECK_TRUE(milliseconds > 0);
}

static void fault(int *address) {
  OK(launch({.argument = address}));
  OK(cuLaunchHostFunc(
      stream, [](void *) { CHECK(false, "a callback ran after a fault"); }, nullptr));
  CHECK_EQ(cuStreamSynchronize(stream), 700);
  CHECK_EQ(cuMemAlloc_v2(&cell, 8), 700);
}

static void sharedReduction() {
  int *environment = newDeviceMemory(16);
  const uint64_t contents[] = {0, uintptr_t(newDeviceMemory(1024 * 8))};
  write(environment, contents);
  Launch reduction{.name = kernelName("reduce"), .environment = uintptr_t(environment)};
  OK(launch(reduction));
  OK(launch(reduction));
  CHECK_EQ(read(cell), 90);
  OK(launch(reduction));
  reduction.on = otherStream;
  OK(launch(reduction));
  OK(cuStreamSynchronize(otherStream));
}

int main(int, char **argv) {
  scenario = argv[1];
  // Registered before cuInit, so it runs after the driver's own exit handler.
  if (is("exit"))
    atexit([] { CHECK_EQ(cuStreamSynchronize(stream), 4); });
  setUp();

  if (is("refusals"))
    refusals();
  if (is("lateness"))
    lateness();
  if (is("early"))
    early();
  if (is("events"))
    events();
  if (is("fault"))
    fault(nullptr);
  if (is("overrun-far"))
    fault(cell + 1024);
  if (is("injected")) {
    CHECK_EQ(cuMemAlloc_v2(&cell, 8), 2);
    CHECK_EQ(cuMemAlloc_v2(&cell, 8), 0);
  }
  if (is("touch"))
    *cell = 1;
  if (is("touch-global"))
    *variable("constructedValue") = 1;
  if (is("touch-freed") && cuMemFreeHost(pinned) == 0)
    *pinned = 1;
  if (is("free-early") && launch() == 0)
    cuMemFree_v2(cell);
  if (is("overrun") && cuMemHostAlloc(&cell, 4, 0) == 0) {
    cell[1] = 0;
    cuMemFreeHost(cell);
  }
  if (is("arguments"))
    launch({.argumentBytes = 8});
  if (is("no-environment") || is("no-constructors"))
    launch();
  if (is("no-launch-environment"))
    launch({.name = kernelName("reduce")});
  if (is("shared-reduction"))
    sharedReduction();
  if (is("callback"))
    cuLaunchHostFunc(stream, [](void *) { cuStreamQuery(stream); }, nullptr);
  if (!is("fault") && !is("overrun-far"))
    OK(cuStreamSynchronize(stream));
}

// What the CUDA driver's own calls cost, with no offload runtime. Sizes are in bytes, and the file
// argument is the cubin of empty_kernel.c.
#include "../workloads/bench.h"

#include <dlfcn.h>
#include <fstream>
#include <sstream>

using namespace bench;
using Handle = void *;

constexpr int kNotReady = 600;
constexpr unsigned kNonBlockingStream = 1, kUntimedEvent = 2, kBlockingUntimedEvent = 3;

static void *driverSymbol(const char *name) {
  static void *library = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(library, "%s", dlerror());
  void *symbol = dlsym(library, name);
  CHECK(symbol, "the driver has no %s", name);
  return symbol;
}

// Calls a driver function by name, so that no toolkit is needed. The arguments give the signature.
#define TRY_CUDA(name, ...)                                                                        \
  [](auto... arguments) {                                                                          \
    static auto function = reinterpret_cast<int (*)(decltype(arguments)...)>(driverSymbol(#name)); \
    return function(arguments...);                                                                 \
  }(__VA_ARGS__)

#define CUDA(name, ...)                                                                            \
  do {                                                                                             \
    int status = TRY_CUDA(name, __VA_ARGS__);                                                      \
    CHECK(status == 0, #name " gave error %d", status);                                            \
  } while (0)

static Handle stream, kernel;

static void start(const char *cubinPath) {
  std::stringstream cubin;
  CHECK(cubin << std::ifstream(cubinPath).rdbuf(), "cannot read %s", cubinPath);
  Handle context, module;
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuModuleLoadData, &module, cubin.str().data());
  CUDA(cuModuleGetFunction, &kernel, module, "emptyKernel");
  CUDA(cuStreamCreate, &stream, kNonBlockingStream);
}

static void launch() {
  CUDA(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, Handle(), Handle());
}

static void synchronize() { CUDA(cuStreamSynchronize, stream); }

static void poll() {
  int status;
  do
    status = TRY_CUDA(cuStreamQuery, stream);
  while (status == kNotReady);
  CHECK_EQ(status, 0);
}

static Handle deviceMemory(long bytes) {
  Handle memory;
  CUDA(cuMemAlloc_v2, &memory, bytes);
  return memory;
}

static void *hostMemory(long bytes, bool isPinned) {
  if (!isPinned)
    return newArray<char>(bytes, 1);
  void *memory;
  CUDA(cuMemHostAlloc, &memory, bytes, 0);
  return memset(memory, 1, bytes);
}

template <void (*wait)()> static void launchAndWait(long) {
  measure(1, [] {
    launch();
    wait();
  });
}

static void launchMany(long count) {
  measure(count, [=] {
    for (long i = 0; i < count; i++)
      launch();
    poll();
  });
}

static void recordAndWait(long) {
  Handle event;
  CUDA(cuEventCreate, &event, kUntimedEvent);
  measure(1, [=] {
    CUDA(cuEventRecord, event, stream);
    CUDA(cuEventSynchronize, event);
  });
}

static void launchAndSleep(long) {
  Handle event;
  CUDA(cuEventCreate, &event, kBlockingUntimedEvent);
  measure(1, [=] {
    launch();
    CUDA(cuEventRecord, event, stream);
    CUDA(cuEventSynchronize, event);
  });
}

// With a launch, the least that a region with new maps can do.
template <bool kLaunches> static void roundTrip(long bytes) {
  void *host = hostMemory(bytes, true), *device = deviceMemory(bytes);
  measure(1, [=] {
    CUDA(cuMemcpyHtoDAsync_v2, device, host, bytes, stream);
    if (kLaunches)
      launch();
    CUDA(cuMemcpyDtoHAsync_v2, host, device, bytes, stream);
    poll();
  });
}

template <bool kIsUpload, bool kIsPinned> static void transfer(long bytes) {
  void *host = hostMemory(bytes, kIsPinned), *device = deviceMemory(bytes);
  measure(1, [=] {
    if (kIsUpload)
      CUDA(cuMemcpyHtoDAsync_v2, device, host, bytes, stream);
    else
      CUDA(cuMemcpyDtoHAsync_v2, host, device, bytes, stream);
    synchronize();
  });
}

static void allocateAndFree(long bytes) {
  measure(1, [=] { CUDA(cuMemFree_v2, deviceMemory(bytes)); });
}

static void registerAndUnregister(long bytes) {
  void *host = hostMemory(bytes, false);
  measure(1, [=] {
    CUDA(cuMemHostRegister_v2, host, bytes, 0);
    CUDA(cuMemHostUnregister, host);
  });
}

int main(int argc, char **argv) {
  CHECK(argc == 4, "usage: %s WORKLOAD SIZE CUBIN", argv[0]);
  start(argv[3]);
  return run(argc, argv,
             {{"launch-poll", launchAndWait<poll>},
              {"launch-synchronize", launchAndWait<synchronize>},
              {"launch-sleep", launchAndSleep},
              {"launches", launchMany},
              {"event", recordAndWait},
              {"round-trip", roundTrip<true>},
              {"copy-both-ways", roundTrip<false>},
              {"pageable-upload", transfer<true, false>},
              {"pageable-download", transfer<false, false>},
              {"pinned-upload", transfer<true, true>},
              {"pinned-download", transfer<false, true>},
              {"allocate", allocateAndFree},
              {"register", registerAndUnregister}});
}

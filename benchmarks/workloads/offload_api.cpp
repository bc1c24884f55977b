// The ol* API on an NVIDIA GPU. LLVM lists no CPU device, so these run on the fake CUDA
// driver in its idle mode, where the time is the library's own and no data moves. The driver's
// counters show that every call reached it.
#include "bench.h"

#include <dlfcn.h>
#include <ferry/OffloadAPI.h>
#include <fstream>

#define OK(call)                                                                                   \
  do {                                                                                             \
    ol_result_t result = (call);                                                                   \
    CHECK(!result, "%s", result->Details);                                                         \
  } while (0)

namespace {

ol_device_handle_t gpu, host;
ol_queue_handle_t queue;

void openGpu() {
  OK(olInit());
  OK(olIterateDevices(
      [](ol_device_handle_t device, void *) {
        ol_device_type_t type;
        OK(olGetDeviceInfo(device, OL_DEVICE_INFO_TYPE, sizeof type, &type));
        char vendor[64] = "";
        if (type == OL_DEVICE_TYPE_GPU)
          OK(olGetDeviceInfo(device, OL_DEVICE_INFO_VENDOR, sizeof vendor, vendor));
        if (strcmp(vendor, "NVIDIA") == 0)
          gpu = device;
        if (type == OL_DEVICE_TYPE_HOST)
          host = device;
        return true;
      },
      nullptr));
  CHECK(gpu && host, "no NVIDIA GPU is listed");
  OK(olCreateQueue(gpu, &queue));
}

long driverCount(const char *what) {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<long (*)(const char *)>(dlsym(driver, "fakeDriverCount"))(what);
}

void *allocate(ol_alloc_type_t type, size_t size) {
  void *memory;
  OK(olMemAlloc(gpu, type, size, &memory));
  return memory;
}

void launch(long launchesPerWait) {
  std::ifstream file(bench::files[0]);
  std::string image(std::istreambuf_iterator<char>(file), {});
  ol_program_handle_t program;
  ol_symbol_handle_t kernel;
  OK(olCreateProgram(gpu, image.data(), image.size(), &program));
  OK(olGetSymbol(program, "scale", OL_SYMBOL_KIND_KERNEL, &kernel));
  struct {
    void *values;
    long count, factor;
  } arguments{allocate(OL_ALLOC_TYPE_DEVICE, 4), 1, 2};
  ol_kernel_launch_size_args_t sizes{1, {1, 1, 1}, {1, 1, 1}, 0};
  long calls = bench::measure(launchesPerWait, [&] {
    for (long i = 0; i < launchesPerWait; i++)
      OK(olLaunchKernel(queue, gpu, kernel, &arguments, sizeof arguments, &sizes));
    OK(olSyncQueue(queue));
  });
  CHECK_EQ(driverCount("launches"), calls * launchesPerWait);
}

void copy(long size) {
  void *onDevice = allocate(OL_ALLOC_TYPE_DEVICE, size),
       *pinned = allocate(OL_ALLOC_TYPE_HOST, size);
  long calls = bench::measure(1, [&] {
    OK(olMemcpy(queue, onDevice, gpu, pinned, host, size));
    OK(olMemcpy(queue, pinned, host, onDevice, gpu, size));
    OK(olSyncQueue(queue));
  });
  CHECK_EQ(driverCount("copies"), 2 * calls);
}

void allocateAndFree(long size) {
  for (int i = 0; i < 1000; i++)
    allocate(OL_ALLOC_TYPE_DEVICE, 64);
  bench::measure(1, [&] { OK(olMemFree(allocate(OL_ALLOC_TYPE_DEVICE, size))); });
}

void event(long) {
  bench::measure(1, [&] {
    ol_event_handle_t event;
    OK(olCreateEvent(queue, &event));
    OK(olSyncEvent(event));
    OK(olDestroyEvent(event));
  });
}

} // namespace

int main(int argc, char **argv) {
  openGpu();
  return bench::run(argc, argv,
                    {{"ol-launch", launch},
                     {"ol-copy", copy},
                     {"ol-alloc", allocateAndFree},
                     {"ol-event", event}});
}

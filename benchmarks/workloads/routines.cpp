// The cost of the routines and directives that programs use less often.
#include "bench.h"

#include <fcntl.h>
#include <unistd.h>

using namespace bench;

extern "C" void __tgt_set_info_flag(uint32_t);

static char lastByteOf(void *block, long bytes, int device) {
  char last = 0;
  omp_target_memcpy(&last, block, 1, 0, bytes - 1, omp_get_initial_device(), device);
  return last;
}

static void fill(long bytes) {
  int device = omp_get_default_device();
  void *block = omp_target_alloc(bytes, device);
  measure(1, [=] { omp_target_memset(block, 7, bytes, device); });
  CHECK_EQ(lastByteOf(block, bytes, device), 7);
  measureFloor(1, [=, scratch = newArray<char>(bytes)] { memset(scratch, 7, bytes); });
}

static void betweenDevices(long bytes) {
  char *data = newArray<char>(bytes, 7), *scratch = newArray<char>(bytes);
  void *from = omp_target_alloc(bytes, 0), *to = omp_target_alloc(bytes, 1);
  omp_target_memcpy(from, data, bytes, 0, 0, 0, omp_get_initial_device());
  measure(1, [=] { omp_target_memcpy(to, from, bytes, 0, 0, 1, 0); });
  CHECK_EQ(lastByteOf(to, bytes, 1), 7);
  measureFloor(1, [=] { copy(scratch, data, bytes); });
}

#pragma omp begin declare target
long setting;
#pragma omp end declare target

static void updateGlobal(long) {
  long calls = measure(1, [] {
    setting++;
#pragma omp target update to(setting)
  });
  setting = 0;
#pragma omp target update from(setting)
  CHECK_EQ(setting, calls);
}

// With the stream that a program would hand to a vendor's library.
static void interop(long) {
  measure(1, [] {
    omp_interop_t object = omp_interop_none;
#pragma omp interop init(targetsync : object)
    CHECK_TRUE(omp_get_interop_ptr(object, omp_ipr_targetsync, nullptr));
#pragma omp interop destroy(object)
  });
}

// All that LIBOMPTARGET_INFO can print, for a region with a new and a present array.
static void info(long) {
  constexpr long kCount = 16;
  double *out = newArray(kCount, 0.0), *in = newArray(kCount, 1.0);
  int errors = dup(STDERR_FILENO);
  long calls;
#pragma omp target data map(to : in[0 : kCount])
  {
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    __tgt_set_info_flag(-1);
    calls = measure(1, [=] {
#pragma omp target map(tofrom : out[0 : kCount]) map(to : in[0 : kCount])
      out[0] += in[0];
    });
    __tgt_set_info_flag(0);
    dup2(errors, STDERR_FILENO);
  }
  CHECK_EQ(out[0], calls);
}

int main(int argc, char **argv) {
  if (!getenv("FAKE_DRIVER_MODE")) // An idle driver runs no kernel.
    REQUIRE_DEVICE();
  return run(argc, argv,
             {{"memset", fill},
              {"between-devices", betweenDevices},
              {"update-global", updateGlobal},
              {"interop", interop},
              {"info", info}});
}

// LLVM 22's runtime works on real GPUs, so the fakes must accept all that it does. The same program
// then shows that Ferry gets the same answers, whichever way the driver orders the work.
//
// REQUIRES: fake-gpu && ferry && !sanitizer
// REASON: It tests the fake drivers against LLVM's runtime, which has no sanitizer build.
//
// RUN: %compile
// RUN: mkdir -p %t.peer && ln -sf /usr/lib/llvm-22/lib/libomptarget.so.22.1 %t.peer/libomptarget.so.19.1
// DEFINE: %{llvm} = %run-on-llvm LD_LIBRARY_PATH=%drivers:%t.peer
// DEFINE: %{run} = FAKE_DRIVER_DEVICES=2 FAKE_DRIVER_STATS=1 %t 2>&1 | FileCheck %s
// RUN: %{llvm} %{run}
// RUN: %{llvm} FAKE_DRIVER_MODE=threads %{run}
// RUN: %{llvm} FAKE_DRIVER_PAGEABLE=early FAKE_DRIVER_PROTECT=pages %{run}
// RUN: %run FAKE_DRIVER_CONTEXT=strict %{run}
// RUN: %run FAKE_DRIVER_MODE=threads %{run}
// RUN: %run FAKE_DRIVER_PAGEABLE=early FAKE_DRIVER_PROTECT=pages %{run}
//
// Each GPU runs 7 regions and the two kernels for constructors and destructors.
// CHECK: fake driver: launches=18 copies={{[0-9]+}} allocations={{[0-9]+}} events={{[0-9]+}} waits={{[0-9]+$}}

#include "check.h"

#include <vector>

#pragma omp begin declare target
int visits;
struct Seed {
  volatile int value;
  Seed() { value = 42; }
  ~Seed() { value = 0; }
} seed;
#pragma omp end declare target

int linked[4];
#pragma omp declare target link(linked)

static void useGlobals(int device) {
  int sum = 0;
  linked[3] = 100;
#pragma omp target device(device) map(from : sum) map(to : linked)
  sum = seed.value + linked[3] + ++visits;
  CHECK_EQ(sum, 143);
}

// The sizes lie on both sides of the point at which copies stop being staged.
static void reduce(int device, long count) {
  std::vector<double> values(count, 0.5);
  double *data = values.data(), sum = 0;
#pragma omp target teams distribute parallel for device(device) map(tofrom : data[0 : count])      \
    reduction(+ : sum)
  for (long i = 0; i < count; i++)
    sum += data[i] *= 2;
  CHECK_TRUE(sum == double(count) && values.back() == 1);
}

static void overlap(int device) {
  int results[4] = {};
  for (int i = 0; i < 4; i++) {
#pragma omp target device(device) map(tofrom : results[i : 1]) nowait
    results[i] += i + 1;
  }
#pragma omp taskwait
  CHECK_EQ(results[0] + results[1] + results[2] + results[3], 10);
}

static void copyBetween(int first, int second) {
  int sent = 77, received = 0, host = omp_get_initial_device();
  void *from = omp_target_alloc(sizeof sent, first), *to = omp_target_alloc(sizeof sent, second);
  CHECK_EQ(omp_target_memcpy(from, &sent, sizeof sent, 0, 0, first, host), 0);
  CHECK_EQ(omp_target_memcpy(to, from, sizeof sent, 0, 0, second, first), 0);
  CHECK_EQ(omp_target_memcpy(&received, to, sizeof sent, 0, 0, host, second), 0);
  CHECK_EQ(received, sent);
  omp_target_free(from, first);
  omp_target_free(to, second);
}

int main() {
  int first = omp_get_default_device();
  for (int device : {first, first + 1}) {
    useGlobals(device);
    reduce(device, 1000);
    reduce(device, 300'000);
    overlap(device);
  }
  copyBetween(first, first + 1);
}

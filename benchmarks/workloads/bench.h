// What every workload shares. A workload program is run as `PROGRAM WORKLOAD SIZE [FILE...]`. It
// checks its own result, and prints `value X` and, where there is one, `floor X`.
#pragma once

#include "check.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <initializer_list>
#include <numeric>
#include <random>
#include <unistd.h>
#include <vector>

namespace bench {

inline char **files; // The arguments after SIZE.

inline double nowNs() {
  using namespace std::chrono;
  return duration<double, std::nano>(steady_clock::now().time_since_epoch()).count();
}

inline constexpr double kBudgetNs = 40e6;

struct Timing {
  double ns;  // Per call.
  long calls; // Including the warm-up, for checking results.
};

// Times batches of calls for about `budgetNs` and takes the median, which ignores batches that
// lost their core. The first call warms up.
template <class Body> Timing timeCalls(Body body, double budgetNs = kBudgetNs) {
  constexpr double kShortestBatchNs = 200e3;
  constexpr size_t kFewestBatches = 3;
  body();
  long calls = 1, batch = 1;
  std::vector<double> samples;
  for (double end = nowNs() + budgetNs; samples.size() < kFewestBatches || nowNs() < end;) {
    double start = nowNs();
    for (long i = 0; i < batch; i++)
      body();
    double elapsed = nowNs() - start;
    calls += batch;
    if (elapsed < kShortestBatchNs) {
      samples.clear();
      batch *= 2;
    } else {
      samples.push_back(elapsed / double(batch));
    }
  }
  std::sort(samples.begin(), samples.end());
  return {samples[samples.size() / 2], calls};
}

inline void report(double value) { printf("value %.3f\n", value); }

// Reports the time per item, and returns how often `body` ran.
template <class Body> long measure(long itemsPerCall, Body body, double budgetNs = kBudgetNs) {
  Timing timing = timeCalls(body, budgetNs);
  report(timing.ns / double(itemsPerCall));
  return timing.calls;
}

// Reports what the same work costs with no runtime at all.
template <class Body> void measureFloor(long itemsPerCall, Body body, double budgetNs = 5e6) {
  auto opaqueBody = [&] {
    body();
    asm volatile("" : : "r"(&body) : "memory");
  };
  printf("floor %.3f\n", timeCalls(opaqueBody, budgetNs).ns / double(itemsPerCall));
}

// A call that the compiler can neither inline nor remove.
template <class... Arguments> void callDirectly(void (*function)(Arguments...), Arguments... all) {
  asm volatile("" : "+r"(function));
  function(all...);
}

inline void copy(void *to, const void *from, size_t bytes) {
  asm volatile("" : "+r"(to), "+r"(bytes));
  memcpy(to, from, bytes);
}

// A separate heap block, as an application's arrays are. It lives until the process ends.
template <class T> T *newArray(long count, T value = T()) {
  T *array = new T[count];
  std::fill_n(array, count, value);
  return array;
}

inline std::vector<long> shuffledIndices(long count) {
  std::vector<long> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::shuffle(indices.begin(), indices.end(), std::mt19937(1));
  return indices;
}

struct Workload {
  const char *name;
  void (*run)(long size);
};

inline int run(int argc, char **argv, std::initializer_list<Workload> workloads) {
  CHECK(argc >= 3, "usage: %s WORKLOAD SIZE [FILE...]", argv[0]);
  files = argv + 3;
  auto found = std::find_if(workloads.begin(), workloads.end(),
                            [&](const Workload &w) { return strcmp(w.name, argv[1]) == 0; });
  CHECK(found != workloads.end(), "no workload is named %s", argv[1]);
  found->run(strtol(argv[2], nullptr, 10));
  return 0;
}

inline long residentBytes() {
  long total = 0, pages = 0;
  std::ifstream file("/proc/self/statm");
  file >> total >> pages;
  CHECK(file.good(), "cannot read statm");
  return pages * sysconf(_SC_PAGESIZE);
}

} // namespace bench

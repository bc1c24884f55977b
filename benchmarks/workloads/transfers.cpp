// The cost of copying and allocating.
#include "bench.h"

using namespace bench;

static void updateTo(double *data, long n) {
#pragma omp target update to(data[0 : n])
}

static void update(long bytes) {
  long n = bytes / long(sizeof(double)), calls;
  double *data = newArray(n, 0.0), *scratch = newArray(n, 0.0);
#pragma omp target data map(tofrom : data[0 : n])
  calls = measure(1, [=] {
    data[n - 1]++;
    updateTo(data, n);
  });
  CHECK_EQ(data[n - 1], calls);
  measureFloor(1, [=] { copy(scratch, data, bytes); });
}

// The count is a constant because clang 22 describes other strided sections wrongly.
template <long N> struct Interleaved {
  static inline double data[2 * N], scratch[2 * N];

  static void updateEven() {
#pragma omp target update to(data[0 : N : 2])
  }

  static void run() {
#pragma omp target data map(tofrom : data)
    {
      std::fill_n(data, 2 * N, 1.0);
      measure(N, updateEven);
    }
    for (long i = 0; i < 2 * N; i++)
      CHECK_EQ(data[i], i % 2 == 0);
    measureFloor(N, [] {
      for (long i = 0; i < 2 * N; i += 2)
        scratch[i] = data[i];
      callDirectly(+[](double *) {}, +scratch);
    });
  }
};

static void strided(long count) {
  if (count == 256)
    return Interleaved<256>::run();
  CHECK(count == 16384 || count == 163840, "the count is 256, 16384 or 163840");
  count == 16384 ? Interleaved<16384>::run() : Interleaved<163840>::run();
}

static void rect(long rows) {
  constexpr size_t kWidth = 16, kRowLength = 4;
  int device = omp_get_default_device(), host = omp_get_initial_device();
  long n = rows * long(kWidth);
  double *from = newArray(n, 1.0), *back = newArray(n, 0.0);
  void *to = omp_target_alloc(n * sizeof(double), device);
  omp_target_memcpy(to, back, n * sizeof(double), 0, 0, device, host);
  size_t volume[] = {size_t(rows), kRowLength}, offsets[] = {0, 0};
  size_t shape[] = {size_t(rows), kWidth};
  measure(rows, [&] {
    omp_target_memcpy_rect(to, from, sizeof(double), 2, volume, offsets, offsets, shape, shape,
                           device, host);
  });
  omp_target_memcpy(back, to, n * sizeof(double), 0, 0, host, device);
  for (long i = 0; i < n; i++)
    CHECK_EQ(back[i], i % kWidth < kRowLength);
  measureFloor(rows, [=] {
    for (long i = 0; i < n; i += kWidth)
      copy(back + i, from + i, kRowLength * sizeof(double));
  });
}

// Keeps 64 blocks alive and replaces the oldest. Sizes are spread evenly over the powers of two.
template <class Allocate, class Free> struct Churn {
  static constexpr size_t kLive = 64, kSizes = 1024;
  Allocate allocate;
  Free release;
  std::vector<size_t> sizes;
  void *blocks[kLive] = {};
  size_t next = 0;

  Churn(long largest, Allocate a, Free f) : allocate(a), release(f), sizes(kSizes) {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> exponent(3, std::log2(double(largest)));
    for (size_t &size : sizes)
      size = size_t(std::exp2(exponent(random)));
  }

  void step() {
    void *&block = blocks[next % kLive];
    release(block);
    block = allocate(sizes[next++ % kSizes]);
    CHECK_TRUE(block);
  }
};

static void alloc(long largest) {
  int device = omp_get_default_device();
  Churn churn(
      largest, [=](size_t size) { return omp_target_alloc(size, device); },
      [=](void *block) { omp_target_free(block, device); });
  measure(1, [&] { churn.step(); });
  std::sort(std::begin(churn.blocks), std::end(churn.blocks));
  CHECK(std::adjacent_find(std::begin(churn.blocks), std::end(churn.blocks)) ==
            std::end(churn.blocks),
        "one block was handed out twice");
  Churn onHost(largest, malloc, free);
  measureFloor(1, [&] { onHost.step(); });
}

static void touchEnds(char *data, long bytes) {
#pragma omp target map(tofrom : data[0 : bytes])
  data[bytes - 1] = ++data[0];
}

static void largeMap(long megabytes) {
  long bytes = megabytes * 1000 * 1000;
  char *data = newArray<char>(bytes), *scratch = newArray<char>(bytes);
  long calls = measure(megabytes, [=] { touchEnds(data, bytes); });
  CHECK_EQ(data[bytes - 1], char(calls));
  measureFloor(megabytes, [=] {
    copy(scratch, data, bytes);
    copy(data, scratch, bytes);
  });
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  return run(argc, argv,
             {{"update", update},
              {"strided", strided},
              {"rect", rect},
              {"alloc", alloc},
              {"large-map", largeMap}});
}

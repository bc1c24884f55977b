// What every C and C++ test shares. A test passes by exiting with status 0.
#pragma once

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Ends the process without running exit handlers, so it is safe on any thread and in destructors.
#define CHECK(condition, ...)                                                                      \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fflush(stdout);                                                                              \
      fprintf(stderr, "FAIL at line %d: ", __LINE__);                                              \
      fprintf(stderr, __VA_ARGS__);                                                                \
      fputc('\n', stderr);                                                                         \
      _Exit(1);                                                                                    \
    }                                                                                              \
  } while (0)

#define CHECK_EQ(actual, expected)                                                                 \
  do {                                                                                             \
    long long got_ = (long long)(actual), want_ = (long long)(expected);                           \
    CHECK(got_ == want_, "%s is %lld, expected %lld", #actual, got_, want_);                       \
  } while (0)

#define CHECK_TRUE(condition) CHECK(condition, "%s is false", #condition)

enum { kCpuDevices = 4 };

#ifdef _OPENMP
// Proves that regions run on a device.
// A macro, so that a test that does not use it gets no extra kernel.
#define REQUIRE_DEVICE()                                                                           \
  do {                                                                                             \
    int onHost = 1;                                                                                \
    _Pragma("omp target map(from : onHost)") onHost = omp_is_initial_device();                     \
    CHECK(!onHost, "target regions fall back to the host");                                        \
  } while (0)

static inline int isPresent(const void *pointer) {
  return omp_target_is_present(pointer, omp_get_default_device());
}
#endif

#ifndef TEST_ON_GPU
#define TEST_ON_GPU 0
#endif

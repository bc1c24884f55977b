// The conformance suite's image, for a CPU or a GPU. Every thread of a kernel does the same, so any
// geometry gives one result.
#include <stdint.h>

#define EXPORT __attribute__((visibility("protected"), used))
#if defined(__NVPTX__) || defined(__AMDGCN__)
#define KERNEL EXPORT __attribute__((device_kernel)) void
#define IS_GPU
#else
#define KERNEL EXPORT void
#endif

EXPORT int64_t counter = 100;
EXPORT uint64_t __omp_rtl_device_environment[6];

KERNEL nothing(void) {}
KERNEL store(int64_t *out, int32_t value) { *out = value; }
KERNEL readCounter(int64_t *out) { *out = counter; }
KERNEL fault(volatile int64_t *nowhere) { *nowhere = 1; }

// The OpenMP forms. Each reports its arguments, and then the launch environment if it is asked to.
static void report(uint64_t *out, uint64_t words, const uint64_t *environment) {
  out[0] = words;
  out[1] = (uint64_t)environment;
  for (uint64_t i = 0; i < words; i++)
    out[2 + i] = environment[i];
}

#define FIRST(name)                                                                                \
  KERNEL name(uint64_t *environment, uint64_t *out, uint64_t words) {                              \
    report(out, words, environment);                                                               \
  }
// A CPU kernel gets one array of addresses, both from clang 23 and for arguments given by address.
#ifdef IS_GPU
KERNEL storePointed(int64_t *out, int32_t value) { *out = value; }
#define LAST(name)                                                                                 \
  KERNEL name(uint64_t *out, uint64_t words, uint64_t *environment) {                              \
    report(out, words, environment);                                                               \
  }
#else
KERNEL storePointed(void **word) { **(int64_t **)word[0] = *(int32_t *)word[1]; }
#define LAST(name)                                                                                 \
  KERNEL name(void **word) { report(*(uint64_t **)word[0], *(uint64_t *)word[1], 0); }
#endif

FIRST(first)
FIRST(reduceFirst)
LAST(last)
LAST(reduceLast)

// SPMD, at most 128 threads; then the bytes of a team's reduction, and up to clang 22 its slots.
EXPORT const int32_t first_kernel_environment[12] = {2 << 16, 1, 128, -1, -1, 0, 0};
EXPORT const int32_t reduceFirst_kernel_environment[12] = {2 << 16, 1, 128, -1, -1, 8, 1024};
EXPORT const int32_t last_kernel_environment[10] = {2 << 16, 1, 128, -1, -1, 0};
EXPORT const int32_t reduceLast_kernel_environment[10] = {2 << 16, 1, 128, -1, -1, 24};

// The generated programs' device image.
#include "kernel.h"

#define EXPORT __attribute__((visibility("protected"), used))
#if defined(__NVPTX__) || defined(__AMDGCN__)
#define KERNEL EXPORT __attribute__((device_kernel)) void
#else
#define KERNEL EXPORT void
#endif

EXPORT uint8_t global[kGlobalBytes] = {1};
EXPORT uint64_t __omp_rtl_device_environment[6];
// SPMD, with one thread.
EXPORT const int32_t region_kernel_environment[12] = {2 << 16, 1, 1, -1, -1, 0, 0};

KERNEL region(void *environment, struct KernelPlan *plan, uint64_t a, uint64_t b, uint64_t c,
              uint64_t d) {
  uint64_t parameters[kParameters] = {a, b, c, d};
  carryOut(plan, parameters, global);
}

// The kernels of `ferry doctor`, for a CPU or a GPU. A CPU calls one once, with `threads` at 1.
#if defined(__NVPTX__)
#define KERNEL __attribute__((device_kernel, visibility("protected"))) void
#define THREAD (__nvvm_read_ptx_sreg_ctaid_x() * TEAM_SIZE + __nvvm_read_ptx_sreg_tid_x())
#elif defined(__AMDGCN__)
#define KERNEL __attribute__((device_kernel, visibility("protected"))) void
#define THREAD (__builtin_amdgcn_workgroup_id_x() * TEAM_SIZE + __builtin_amdgcn_workitem_id_x())
#else
#define KERNEL void
#define THREAD 0
#endif
#define TEAM_SIZE 64UL

KERNEL nothing(void) {}

KERNEL square(unsigned long *values, unsigned long count, unsigned long threads) {
  for (unsigned long i = THREAD; i < count; i += threads)
    values[i] *= values[i];
}

// The sum goes after the values.
KERNEL sum(unsigned long *values, unsigned long count, unsigned long threads) {
  unsigned long own = 0;
  for (unsigned long i = THREAD; i < count; i += threads)
    own += values[i];
  __atomic_fetch_add(&values[count], own, __ATOMIC_RELAXED);
}

// Kernels for the ol* tests, as a CPU image, a cubin or an AMD code object. Each is launched on one
// thread.
#if defined(__NVPTX__)
#define KERNEL __attribute__((nvptx_kernel, visibility("default")))
#elif defined(__AMDGCN__)
#define KERNEL __attribute__((amdgpu_kernel, visibility("default")))
#else
#define KERNEL
#endif

__attribute__((visibility("default"))) int table[4] = {1, 2, 3, 4};

KERNEL void scale(int *values, long count, long factor) {
  for (long i = 0; i < count; i++)
    values[i] *= factor;
}

KERNEL void bumpTable(void) { table[3] += table[0]; }

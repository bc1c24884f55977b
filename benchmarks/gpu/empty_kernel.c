// The kernel that driver_calls.cpp launches.
__attribute__((nvptx_kernel)) void emptyKernel(void) {}

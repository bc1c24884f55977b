// The kernel that driver_calls.cpp launches. Built for the CPU, it is the fake driver's twin.
#ifdef __NVPTX__
__attribute__((nvptx_kernel))
#endif
void emptyKernel(void) {
}

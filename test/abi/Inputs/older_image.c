// A CPU device image whose kernels take no launch environment.
void add(long *total, long addend) { *total += addend; }

// clang 23 passes a CUDA-style kernel the addresses of its arguments.
void addThroughAddresses(void **argument) { add(*(long **)argument[0], *(long *)argument[1]); }

// The smallest image that has one of everything that Ferry looks for.
#define EXPORT __attribute__((visibility("protected"), used))

EXPORT int zeroed_environment[12];
EXPORT const int run_kernel_environment[12] = {2 << 16, 1, 128, -1, -1, 8, 1024};

#ifdef IMPORTS
int omp_get_device_num(void);
EXPORT void run(int *out) { *out = omp_get_device_num(); }
#else
EXPORT __attribute__((device_kernel)) void run(int *out, char value) { *out = value; }
#endif

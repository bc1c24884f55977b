// A library with KERNELS kernels (200 or 2000), each with a global of its own.
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define LOW_FIFTY(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4)
#define HIGH_FIFTY(F, n) TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define HUNDRED(F, n) LOW_FIFTY(F, n) HIGH_FIFTY(F, n)
#define TWO_HUNDRED(F, n) HUNDRED(F, n##0) HUNDRED(F, n##1)
#define THOUSAND(F, n)                                                                             \
  TWO_HUNDRED(F, n##0)                                                                             \
  TWO_HUNDRED(F, n##1) TWO_HUNDRED(F, n##2) TWO_HUNDRED(F, n##3) TWO_HUNDRED(F, n##4)
#if KERNELS <= 200
#define EACH(F) TWO_HUNDRED(F, 00)
#else
#define EACH(F) THOUSAND(F, 0) THOUSAND(F, 1)
#endif

#define GLOBAL(n) int global##n = 1;
#pragma omp begin declare target
EACH(GLOBAL)
#pragma omp end declare target

#define KERNEL(n)                                                                                  \
  static int kernel##n(void) {                                                                     \
    int value = 0;                                                                                 \
    _Pragma("omp target map(from : value)") value = global##n;                                     \
    return value;                                                                                  \
  }
EACH(KERNEL)

int runFirstKernel(void) { return kernel00000(); }

#define CALL(n) +kernel##n()
int runAllKernels(void) { return EACH(CALL); }

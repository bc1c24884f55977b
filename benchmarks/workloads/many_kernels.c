// A library with KERNELS kernels (1, 200, 2000 or 20000), each with a global of its own.
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define LOW_FIFTY(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4)
#define HIGH_FIFTY(F, n) TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
#define HUNDRED(F, n) LOW_FIFTY(F, n) HIGH_FIFTY(F, n)
#define TWO_HUNDRED(F, n) HUNDRED(F, n##0) HUNDRED(F, n##1)
#define THOUSAND(F, n)                                                                             \
  TWO_HUNDRED(F, n##0)                                                                             \
  TWO_HUNDRED(F, n##1) TWO_HUNDRED(F, n##2) TWO_HUNDRED(F, n##3) TWO_HUNDRED(F, n##4)
#if KERNELS == 1
#define EACH(F) F(00000)
#elif KERNELS <= 200
#define EACH(F) TWO_HUNDRED(F, 00)
#elif KERNELS <= 2000
#define EACH(F) THOUSAND(F, 0) THOUSAND(F, 1)
#else
#define TWO_THOUSAND(F, n) THOUSAND(F, n##0) THOUSAND(F, n##1)
#define EACH(F)                                                                                    \
  TWO_THOUSAND(F, 0)                                                                               \
  TWO_THOUSAND(F, 1)                                                                               \
  TWO_THOUSAND(F, 2)                                                                               \
  TWO_THOUSAND(F, 3)                                                                               \
  TWO_THOUSAND(F, 4)                                                                               \
  TWO_THOUSAND(F, 5) TWO_THOUSAND(F, 6) TWO_THOUSAND(F, 7) TWO_THOUSAND(F, 8) TWO_THOUSAND(F, 9)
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

#if KERNELS <= 2000
int runFirstKernel(void) { return kernel00000(); }
#else
int runFirstKernel(void) { return kernel000000(); }
#endif

#define CALL(n) sum += kernel##n();
int runAllKernels(void) {
  int sum = 0;
  EACH(CALL)
  return sum;
}

// Deferred constructs follow their dependences, with libomp's hidden helper threads and without.
//
// RUN: %compile-and-run
// RUN: env LIBOMP_USE_HIDDEN_HELPER_TASK=0 %run %t
// RUN: %compile-19 && %run %t

#include "check.h"

enum { N = 512, CHAINS = 6, STEPS = 20 };

static void enqueueChain(int *data, int chain) {
#pragma omp target enter data map(to : data[0 : N]) nowait depend(inout : data[0])
  for (int step = 0; step < STEPS; step++) {
    int addend = chain + step;
#pragma omp target map(alloc : data[0 : N]) nowait depend(inout : data[0])
    data[N - 1] = (3 * data[N - 1] + addend) % 1009;
#pragma omp target update from(data[0 : N]) nowait depend(inout : data[0])
#pragma omp task depend(inout : data[0])
    data[N - 1]++;
#pragma omp target update to(data[0 : N]) nowait depend(inout : data[0])
  }
#pragma omp target exit data map(from : data[0 : N]) nowait depend(inout : data[0])
}

static void runChains(void) {
  static int data[CHAINS][N];
  memset(data, 0, sizeof data);
  for (int chain = 0; chain < CHAINS; chain++)
    enqueueChain(data[chain], chain);
#pragma omp taskwait
  for (int chain = 0; chain < CHAINS; chain++) {
    int expected = 0;
    for (int step = 0; step < STEPS; step++)
      expected = (3 * expected + chain + step) % 1009 + 1;
    CHECK_EQ(data[chain][N - 1], expected);
    CHECK_TRUE(!isPresent(data[chain]));
  }
}

// Readers that run side by side all map the same input, and a blocking region waits for them.
static void fanOutAndJoin(void) {
  int input[N] = {7}, parts[CHAINS] = {0}, total = 0;
  for (int i = 0; i < CHAINS; i++) {
#pragma omp target map(to : input) map(from : parts[i : 1]) nowait depend(in : input)
    parts[i] = input[0] * i;
  }
#pragma omp target map(to : parts) map(tofrom : total) depend(inout : input)
  for (int i = 0; i < CHAINS; i++)
    total += parts[i];
  CHECK_EQ(total, 7 * CHAINS * (CHAINS - 1) / 2);
#pragma omp taskwait
  CHECK_TRUE(!isPresent(input));
}

int main(void) {
  REQUIRE_DEVICE();
  runChains();
  fanOutAndJoin();
#pragma omp parallel num_threads(3)
#pragma omp single
  {
    runChains();
    fanOutAndJoin();
  }
}

// Scalars and firstprivate data arrive by value, and captured variables by device address.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

static void scalarsKeepTheirBits(char c, short s, float f, double d, long l, bool b) {
  bool same = false;
#pragma omp target map(from : same)
  same = c == 'x' && s == -2 && f == 1.5F && d == -2.25 && l == -(1L << 40) && b;
  CHECK_TRUE(same);
}

static void firstprivatesAreCopies(int seed) {
  static int large[5000];
  char odd[3] = {1, 2, char(seed)};
  struct alignas(16) {
    double x, y;
  } pair = {0.5, double(seed)};
  int unset[4] = {7};
  large[4999] = seed;
  double sum = 0;
  uintptr_t pairAddress = 1;
#pragma omp target firstprivate(odd, pair, large) private(unset) map(from : sum, pairAddress)
  {
    unset[0] = 100;
    sum = odd[2] + pair.x + pair.y + large[4999] + unset[0];
    pairAddress = uintptr_t(&pair);
    odd[2] = 0, pair.y = 0, large[4999] = 0;
  }
  CHECK_TRUE(sum == 3 * seed + 100.5 && pairAddress % 16 == 0);
  CHECK_TRUE(odd[2] == seed && pair.y == seed && large[4999] == seed && unset[0] == 7);
  CHECK_TRUE(!isPresent(odd) && !isPresent(large));
}

static void firstprivateIgnoresTheMappedCopy() {
  int x[2] = {1}, seen = 0;
#pragma omp target data map(tofrom : x)
  {
    x[0] = 2;
#pragma omp target firstprivate(x) map(from : seen)
    seen = x[0]++;
  }
  CHECK_TRUE(seen == 2 && x[0] == 1);
}

template <class Body> static void forEach(int n, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    body(i);
}

static void lambdas() {
  int data[4] = {1, 2, 3, 4}, *p = data, factor = 10, offset = 5;
#pragma omp target enter data map(to : data, factor)
  factor = data[3] = 0; // Only the device copies are right now.
  forEach(4, [p, &factor, offset](int i) { p[i] = p[i] * factor + offset; });
  CHECK_EQ(data[0], 1);
#pragma omp target exit data map(from : data) map(release : factor)
  CHECK_TRUE(data[0] == 15 && data[3] == 45 && p == data);
}

struct Counter {
  int count = 0, *log = nullptr;
  void step() {
#pragma omp target map(tofrom : this[0 : 1], log[0 : 2])
    log[count++] = 9;
  }
};

static void membersAndReferences() {
  int log[2] = {}, value = 1, &alias = value;
  Counter counter{0, log};
  counter.step();
  counter.step();
#pragma omp target map(tofrom : alias)
  alias++;
  CHECK_TRUE(counter.count == 2 && counter.log == log && log[1] == 9 && value == 2);
  CHECK_TRUE(!isPresent(&counter) && !isPresent(log));
}

int main() {
  REQUIRE_DEVICE();
  for (volatile int round = 1; round <= 2; round = round + 1) {
    volatile char c = 'x';
    volatile float f = 1.5F;
    scalarsKeepTheirBits(c, short(c - 'z'), f, -f * f, -(long(c - 'w') << 40), c != 0);
    firstprivatesAreCopies(round);
    firstprivateIgnoresTheMappedCopy();
    lambdas();
    membersAndReferences();
  }
}

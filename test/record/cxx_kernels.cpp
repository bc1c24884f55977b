// What a C++ kernel reaches through a lambda, a virtual table, a constant or a pointer that counts
// from 1 is there in its replay. None of it passes for host memory.
// REQUIRES: ferry
// UNSUPPORTED: sanitizer, checking, clang-23
// REASON: The command is Ferry's, and cannot have a sanitizer preloaded. The checker patterns memory.
// With clang 23, a CPU image that makes a virtual call does not link here.
// DEFINE: %{ferry} = %run %build/bin/ferry
// RUN: %compile && rm -rf %t.d && %{ferry} record --output %t.d -- %t 2> %t.errors
// RUN: not grep "host memory" %t.errors
// RUN: %{ferry} replay %t.d | grep "5 of 5 agree"
// RUN: %{ferry} record --output %t.d --kernel fromOne -- %t one
// RUN: %{ferry} replay %t.d | grep "6 of 6 agree"
#include "check.h"

#include <new>

#pragma omp begin declare target
struct Shape {
  virtual int corners() { return 0; }
};
struct Square : Shape {
  int corners() override { return 4; }
};
const int kPrimes[] = {2, 3, 5};
const int *primes = kPrimes;
#pragma omp end declare target
int linked[4];
#pragma omp declare target link(linked)

template <typename Body> static void forEach(int count, Body body) {
#pragma omp target teams distribute parallel for firstprivate(body)
  for (int i = 0; i < count; i++)
    body(i);
}

static void fromOne() {
  auto *block = static_cast<long *>(omp_target_alloc(1 << 20, omp_get_default_device()));
  auto *values = reinterpret_cast<long *>(reinterpret_cast<uintptr_t>(block) - sizeof(long));
#pragma omp target is_device_ptr(values)
  values[1] = 7;
}

int main(int argc, char **) {
  REQUIRE_DEVICE();
  int sum = 0, squares[8] = {}, *values = squares;
#pragma omp target map(sum, linked)
  sum = primes[1] + linked[0];
#pragma omp target data map(values[0 : 8])
  forEach(8, [=](int i) { values[i] = i * i; });
  alignas(Square) char room[sizeof(Square)] = {};
#pragma omp target data map(to : room)
  {
#pragma omp target
    new (room) Square;
#pragma omp target map(sum)
    sum += reinterpret_cast<Shape *>(room)->corners();
  }
  CHECK_EQ(sum + squares[7], 56);
  if (argc > 1)
    fromOne();
}

// The device copy of a variable has the alignment of its type, from a cache line
// up to a page, whether it is mapped whole or as an array section.
//
// RUN: %compile-and-run

#include "check.h"

template <int A> struct alignas(A) Block {
  char byte[A];
};

template <int A> static void run() {
  static Block<A> single[8], array[8][3];
  for (int i = 0; i < 8; i++) {
    Block<A> &one = single[i], *many = array[i];
    // These stay mapped, so that each round lands somewhere new.
#pragma omp target enter data map(to : one, many[1 : 2])
    uintptr_t a = 1, b = 1;
#pragma omp target map(alloc : one, many[1 : 2]) map(from : a, b)
    {
      a = reinterpret_cast<uintptr_t>(&one);
      b = reinterpret_cast<uintptr_t>(&many[1]);
    }
    CHECK(a % A == 0 && b % A == 0, "alignas(%d) objects are off by %d and %d", A, int(a % A),
          int(b % A));
  }
}

int main() {
  REQUIRE_DEVICE();
  run<32>();
  run<64>();
  run<256>();
  run<4096>();
}

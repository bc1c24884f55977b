// A lambda's captured pointer leads to whatever is mapped at each launch, and holds no reference.
// RUN: %compile-and-run
#include "check.h"

#include <cstdint>

template <class Body> static void offload(Body body) {
#pragma omp target
  body();
}

static uintptr_t addressInKernel(int *pointer, uintptr_t *seen) {
  offload([=] { *seen = reinterpret_cast<uintptr_t>(pointer); });
#pragma omp target update from(seen[0 : 1])
  return *seen;
}

int main() {
  REQUIRE_DEVICE();
  int device = omp_get_default_device(), data[64] = {0}, *pointer = data + 8;
  uintptr_t seen = 0;
#pragma omp target data map(alloc : seen)
  for (int round = 0; round < 4; round++) {
#pragma omp target enter data map(to : data[round : 32])
    for (int launch = 0; launch < 3; launch++) {
      CHECK_TRUE(addressInKernel(pointer, &seen) == uintptr_t(omp_get_mapped_ptr(pointer, device)));
      offload([=] { ++*pointer; });
    }
#pragma omp target exit data map(from : data[round : 32])
    CHECK_EQ(*pointer, 3 * (round + 1));
    CHECK_TRUE(!isPresent(pointer));
    CHECK_TRUE(addressInKernel(pointer, &seen) == uintptr_t(pointer));
  }
}

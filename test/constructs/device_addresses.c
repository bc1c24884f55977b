// use_device_ptr and use_device_addr give device addresses; is_device_ptr and has_device_addr take
// them as they are.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

int main(void) {
  REQUIRE_DEVICE();
  int device = omp_get_default_device();
  int data[8] = {0}, scalar = 1, *p = data, *inner = data + 3;

#pragma omp target data map(tofrom : p[2 : 4], scalar)
  {
    int *mapped = omp_get_mapped_ptr(data + 2, device);
    int *mappedScalar = omp_get_mapped_ptr(&scalar, device);
#pragma omp target data use_device_ptr(inner) use_device_addr(scalar)
    {
      CHECK_TRUE(inner == mapped + 1 && &scalar == mappedScalar);
      int *scalarPointer = &scalar;
#pragma omp target is_device_ptr(inner, scalarPointer)
      inner[0] = ++*scalarPointer;
    }
    CHECK_TRUE(inner == data + 3 && isPresent(inner) && data[3] == 0);
  }
  CHECK_TRUE(data[3] == 2 && scalar == 2 && !isPresent(inner));

  // On the construct that maps it, with a section that starts past the pointer.
#pragma omp target data map(tofrom : p[2 : 4]) use_device_ptr(p)
  CHECK_TRUE(p + 2 == omp_get_mapped_ptr(data + 2, device));

#pragma omp target data map(tofrom : data)
#pragma omp target data use_device_addr(data)
#pragma omp target has_device_addr(data)
  data[7] = 70;
  CHECK_EQ(data[7], 70);

  // A pointer to unmapped memory keeps its value.
  uintptr_t seen = 0;
#pragma omp target map(from : seen)
  seen = (uintptr_t)p;
  CHECK_TRUE(seen == (uintptr_t)data);
#pragma omp target data use_device_ptr(p)
  CHECK_TRUE(p == data);
}

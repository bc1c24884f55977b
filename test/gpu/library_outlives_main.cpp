// A library that is loaded with the program ends only when the loader finalises it, after all exit
// handlers. The driver, which that library loaded, must last until then.
//
// REQUIRES: gpu && ferry
// REASON: It tests how Ferry ends a GPU driver.
//
// RUN: %compile-library '-Wl,-soname,$ORIGIN/%basename_t.tmp.so'
// RUN: %cc-plain %s %t.so -o %t
// RUN: %run %t | FileCheck %s

// CHECK-DAG: static object: 5
// CHECK-DAG: destructor function: 5

#include <cstdio>

void compute();

#ifdef LIBRARY

#include "check.h"

static int value;

void compute() {
  REQUIRE_DEVICE();
#pragma omp target enter data map(to : value)
#pragma omp target map(alloc : value)
  value = 5;
}

static void fetch(const char *who) {
  value = 0;
#pragma omp target update from(value)
  printf("%s: %d\n", who, value);
}

static struct Last {
  ~Last() { fetch("static object"); }
} last;

__attribute__((destructor)) static void finalise() { fetch("destructor function"); }

#else

int main() { compute(); }

#endif

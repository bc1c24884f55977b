// Libraries from clang 19 to 23 differ in their entry tables, launch arguments and strided
// descriptors. In one process, each is decoded in its own way.
//
// REQUIRES: host, has-clang-20, has-clang-21, has-clang-23
// REASON: conda-forge's compilers build only for the CPU.
//
// DEFINE: %{library} = -DLIBRARY -shared -fPIC %s -o
// RUN: %cc-19 %{library} %t.19.so
// RUN: %cc-20 %{library} %t.20.so
// RUN: %cc-21 %{library} %t.21.so
// RUN: %cc-host %{library} %t.22.so
// RUN: %cc-23 %{library} %t.23.so
// RUN: %cc-host %s -o %t
// RUN: %run %t %t.19.so %t.20.so %t.21.so %t.22.so %t.23.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
// Its entry starts with eight zero bytes, as every entry does from clang 20 on.
#pragma omp requires dynamic_allocators

#define JOIN(name, version) name##version
#define OF_VERSION(name, version) JOIN(name, version)
#define COUNTER OF_VERSION(counter, __clang_major__)
long COUNTER = 100;
#pragma omp declare target enter(COUNTER)

static void kernelAndVariable(long addend) {
  long out = 0;
#pragma omp target map(from : out)
  out = COUNTER += addend;
  CHECK_TRUE(out == 100 + addend && COUNTER == 100);
#pragma omp target update from(COUNTER)
  CHECK_EQ(COUNTER, 100 + addend);
}

// More than fit in registers.
static void manyArguments(long a) {
  long b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7, i = a + 8;
  long out = 0;
#define WEIGHED (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i)
#pragma omp target map(from : out)
  out = WEIGHED;
  CHECK_EQ(out, WEIGHED);
}

// With one-byte elements, nothing in the call says whether the offsets count rows or bytes.
static void stridedBytes(void) {
  char text[4][8];
  memset(text, 1, sizeof text);
#pragma omp target data map(to : text)
  {
    memset(text, 0, sizeof text);
#pragma omp target update from(text[1 : 2][2 : 2])
  }
  for (int row = 0; row < 4; row++)
    for (int column = 0; column < 8; column++)
      CHECK_EQ(text[row][column], (row == 1 || row == 2) && column / 2 == 1);
}

int run(void) {
  kernelAndVariable(__clang_major__);
  manyArguments(1000);
  stridedBytes();
  return __clang_major__;
}
#else
int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  CHECK_EQ(argc, 6);
  int (*runs[5])(void);
  for (int i = 0; i < 5; i++) {
    void *library = dlopen(argv[i + 1], RTLD_NOW);
    CHECK(library, "%s", dlerror());
    runs[i] = (int (*)(void))dlsym(library, "run");
  }
  for (int i = 0; i < 5; i++)
    CHECK_EQ(runs[i](), 19 + i);
}
#endif

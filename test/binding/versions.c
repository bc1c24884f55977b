// A kernel calls the version of a function that its library was linked against.
//
// REQUIRES: host
// REASON: GPU images cannot refer to each other.
//
// RUN: echo 'OLD { global: answer; local: *; };' > %t.old.map
// RUN: echo 'OLD { global: answer; local: *; }; NEW { global: answer; } OLD;' > %t.new.map
// RUN: %compile-library -DFIRST_RELEASE -Wl,--version-script=%t.old.map
// RUN: %cc %s %t.so -o %t.lazy && %cc %s %t.so -Wl,-z,now -o %t.now
// RUN: %run %t.lazy 1
// RUN: %compile-library -Wl,--version-script=%t.new.map
// RUN: %run %t.lazy 1 && %run %t.now 1
// RUN: %compile %t.so && %run %t 2

#include "check.h"

#pragma omp begin declare target
#if defined FIRST_RELEASE
int answer(void) { return omp_is_initial_device() ? 1 : 101; }
#elif defined LIBRARY
int oldAnswer(void) { return omp_is_initial_device() ? 1 : 101; }
int answer(void) { return omp_is_initial_device() ? 2 : 102; }
#else
int answer(void);
#endif
#pragma omp end declare target

#if defined LIBRARY && !defined FIRST_RELEASE
__asm__(".symver oldAnswer, answer@OLD\n.symver answer, answer@@NEW, remove");
#endif

#ifndef LIBRARY
int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  long version = strtol(argv[1], NULL, 10);
  int result = 0;
#pragma omp target map(from : result)
  result = answer();
  CHECK_EQ(result, 100 + version);
  CHECK_EQ(answer(), version);
}
#endif

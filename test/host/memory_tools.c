// AddressSanitizer and valgrind see a kernel leave its section, and perf finds the image's file.
// REQUIRES: ferry, host, clang-22
// UNSUPPORTED: sanitizer, checking, other-system
// REASON: A sanitizer's build has its own allocator. The tools are this system's and clang 22's.
// RUN: %compile -gdwarf-4 && %run valgrind -q --error-exitcode=9 %t 0
// RUN: not %run valgrind -q --error-exitcode=9 %t 1 2>&1 | FileCheck %s --check-prefix=VALGRIND
// VALGRIND: Invalid read of size
// VALGRIND-NEXT: __omp_offloading_
// VALGRIND: 0 bytes after a block of size 8,000 alloc'd
// RUN: rm -rf %t.perf && %run PERF_BUILDID_DIR=%t.perf %t 0
// RUN: llvm-nm %t.perf/ferry/ferry-image-*.so | grep __omp_offloading_
// DEFINE: %{asan} = $(clang -print-file-name=libclang_rt.asan-x86_64.so)
// RUN: %compile -fsanitize=address -fno-sanitize-link-runtime \
// RUN:   -Wl,--unresolved-symbols=ignore-all -Xoffload-linker --unresolved-symbols=ignore-all
// RUN: sh -c '%run ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD=%{asan} %t 0'
// RUN: not sh -c '%run LD_PRELOAD=%{asan} %t 1' 2>&1 | FileCheck %s --check-prefix=ASAN
// ASAN: heap-buffer-overflow
#include "check.h"

int main(int count, char **words) {
  int size = 1000, end = size + (int)strtol(words[count - 1], NULL, 10);
  double *values = aligned_alloc(4096, 8192), sum = 0;
  memset(values, 0, 8192);
#pragma omp target map(to : values[0 : size]) map(sum)
  for (int i = 0; i < end; i++)
    sum += ((volatile double *)values)[i];
  free(values);
  return end == size && sum != 0;
}

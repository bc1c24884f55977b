// Each team gets the memory of `dyn_groupprivate` to itself, and its threads share it.
// REQUIRES: host && ferry && has-clang-23
// REASON: Only clang 23 knows the clause, and LLVM's CPU device gives no such memory.
// RUN: %cc-23 -fopenmp-version=61 %s -o %t && %run %t
// RUN: not --crash %run %t too-much 2>&1 | grep "cannot have 1048577 bytes of dynamic shared"
#include "check.h"

#if __clang_major__ >= 23
// The tests' libomp is older than these.
#pragma omp begin declare target
__attribute__((weak)) void *omp_get_dyn_gprivate_ptr(size_t offset, int group);
__attribute__((weak)) void *omp_get_dyn_gprivate_nofb_ptr(size_t offset, int group);
__attribute__((weak)) size_t omp_get_dyn_gprivate_size(int group);
__attribute__((weak)) uintptr_t omp_get_dyn_gprivate_memspace(int group);
#pragma omp end declare target
__attribute__((weak)) size_t omp_get_gprivate_limit(int device, int group);

enum { kNoSpace = 0, kGroupSpace = 5, kDefaultSpace = 99, N = 20000 };

int main(int argc, char **argv) {
  long wrong = 0;
#pragma omp target teams num_teams(9) dyn_groupprivate(N * sizeof(int)) reduction(+ : wrong)
  {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      *(int *)omp_get_dyn_gprivate_ptr(i * sizeof(int), 0) = i + omp_get_team_num();
    const int *values = omp_get_dyn_gprivate_nofb_ptr(0, 0);
    for (int i = 0; i < N; i++)
      wrong += values[i] != i + omp_get_team_num();
    wrong += omp_get_dyn_gprivate_size(0) != N * sizeof(int);
    wrong += omp_get_dyn_gprivate_memspace(0) != kGroupSpace;
  }
  CHECK_EQ(wrong, 0);

  const size_t tooMuch = omp_get_gprivate_limit(0, 0) + 1;
#pragma omp target dyn_groupprivate(fallback(default_mem) : tooMuch) map(wrong)
  {
    memset(omp_get_dyn_gprivate_ptr(0, 0), 1, tooMuch);
    wrong = omp_get_dyn_gprivate_nofb_ptr(0, 0) || omp_get_dyn_gprivate_size(0) != tooMuch ||
            omp_get_dyn_gprivate_memspace(0) != kDefaultSpace;
  }
  CHECK_EQ(wrong, 0);
#pragma omp target dyn_groupprivate(fallback(null) : tooMuch) map(wrong)
  wrong = omp_get_dyn_gprivate_ptr(8, 0) || omp_get_dyn_gprivate_size(0) ||
          omp_get_dyn_gprivate_memspace(0) != kNoSpace;
  CHECK_EQ(wrong, 0);
  if (argc > 1) {
#pragma omp target dyn_groupprivate(fallback(abort) : tooMuch)
    puts(argv[1]);
  }
}
#endif

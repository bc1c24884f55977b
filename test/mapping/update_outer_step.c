// A step in an outer dimension does not move the section's lower bound, and a strided member array
// starts at the member.
//
// REQUIRES: clang-22 || clang-23
// REASON: Older compilers drop the stride of a one-dimensional section.
// RUN: %compile-and-run

#include "check.h"

static void outerSteps(int length) {
  int cube[6][7][8] = {0};
#pragma omp target data map(to : cube)
  {
#pragma omp target
    for (int i = 0; i < 6 * 7 * 8; i++)
      cube[i / 56][i / 8 % 7][i % 8] = 1;
#pragma omp target update from(cube[1 : 2 : 3][2 : 2 : 2][3 : length])
  }
  for (int i = 0; i < 6; i++)
    for (int j = 0; j < 7; j++)
      for (int k = 0; k < 8; k++) {
        int isNamed = (i == 1 || i == 4) && (j == 2 || j == 4) && k >= 3 && k < 3 + length;
        CHECK(cube[i][j][k] == isNamed, "[%d][%d][%d] is %d", i, j, k, cube[i][j][k]);
      }
}

static void member(void) {
  struct {
    double before[3], values[9];
  } box = {0};
#pragma omp target data map(to : box)
  {
#pragma omp target
    for (int i = 0; i < 9; i++)
      box.before[i % 3] = box.values[i] = 1;
#pragma omp target update from(box.values[1 : 4 : 2])
  }
  for (int i = 0; i < 9; i++)
    CHECK(box.values[i] == i % 2 && box.before[i % 3] == 0, "element %d is wrong", i);
}

int main(void) {
  REQUIRE_DEVICE();
  outerSteps(2);
  member();
}

// target update moves exactly the named elements, contiguous or not, and ignores absent data.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

enum { PLANES = 4, ROWS = 5, COLUMNS = 6 };
static int cube[PLANES][ROWS][COLUMNS];

#define EACH_CELL                                                                                  \
  for (int p = 0; p < PLANES; p++)                                                                 \
    for (int r = 0; r < ROWS; r++)                                                                 \
      for (int c = 0; c < COLUMNS; c++)

static void reset(void) {
  memset(cube, 0, sizeof cube);
#pragma omp target
  EACH_CELL cube[p][r][c] = 1;
}

// Copies one section each way. On the host it then reads 1, and on the device 0.
#define CHECK_SECTION(updateFrom, updateTo, isNamed)                                               \
  do {                                                                                             \
    reset();                                                                                       \
    _Pragma(updateFrom) EACH_CELL CHECK_EQ(cube[p][r][c], isNamed);                                \
    reset();                                                                                       \
    _Pragma(updateTo) _Pragma("omp target update from(cube)")                                      \
        EACH_CELL CHECK_EQ(cube[p][r][c], !(isNamed));                                             \
  } while (0)
#define TEXT(...) #__VA_ARGS__
#define CHECK_UPDATE(section, isNamed)                                                             \
  CHECK_SECTION(TEXT(omp target update from(section)), TEXT(omp target update to(section)), isNamed)

int main(void) {
  REQUIRE_DEVICE();
#pragma omp target enter data map(alloc : cube)
  // clang-format off
  CHECK_UPDATE(cube[1:2], p == 1 || p == 2);
  CHECK_UPDATE(cube[3][4][2:3], p == 3 && r == 4 && c >= 2 && c < 5);
  CHECK_UPDATE(cube[1:2][1:3][2:2], (p == 1 || p == 2) && r >= 1 && r < 4 && c / 2 == 1);
  CHECK_UPDATE(cube[0:2:2][0:3:2][1:3:2], p % 2 == 0 && r % 2 == 0 && c % 2 == 1);
  CHECK_UPDATE(cube[0:4][2:1][5:1], r == 2 && c == 5);
  // clang-format on

  int absent[2] = {3, 4};
#pragma omp target update from(absent)
#pragma omp target update to(absent)
  CHECK_TRUE(absent[1] == 4 && !isPresent(absent));
#pragma omp target exit data map(release : cube)
  CHECK_TRUE(!isPresent(cube));
}

// Without debug information, a[1:3:2][0:4] of int[8][4] and b[1:3][0:4] of int[4][8] reach the
// runtime in the same form, up to clang 22. The update is refused, and the flag that the message
// gives makes it right. Sections that have one likely reading need no flag.
//
// REQUIRES: ferry
// REASON: LLVM's runtime copies the wrong rows.
//
// RUN: %compile -g0 -DUNNAMED && %run %t
// RUN: %compile -g0 -gline-tables-only && %run %t

#include "Inputs/update_grid.h"

// clang-format off
int main(void) {
#if defined UNNAMED && __clang_major__ < 23
  CHECK_REFUSED("-gline-tables-only", mapGrid(), grid[1:3:2][1:4]);
  CHECK_REFUSED("-gline-tables-only", mapGrid(), grid[1:3][1:4]);
#if __clang_major__ == 22
  CHECK_REFUSED("-gline-tables-only", mapGrid(), grid[1:3:2][0:kColumns]);
#endif
  mapGrid();
#else
  mapGrid();
  UPDATE_FROM(grid[1:3:2][1:4])
  CHECK_COPIED(grid, row % 2 && row <= 5 && column >= 1 && column <= 4);
  UPDATE_FROM(grid[1:3][1:4])
  CHECK_COPIED(grid, row >= 1 && row <= 3 && column >= 1 && column <= 4);
#if __clang_major__ >= 22
  UPDATE_FROM(grid[1:3:2][0:kColumns])
  CHECK_COPIED(grid, row % 2 && row <= 5);
#endif
#endif
  REQUIRE_DEVICE();

  // No lower bound, too wide for rows of half the length, one row, and a column of a halo.
  UPDATE_FROM(grid[0:3:2][1:4])
  CHECK_COPIED(grid, row % 2 == 0 && row <= 4 && column >= 1 && column <= 4);
  UPDATE_FROM(grid[1:14][1:14])
  CHECK_COPIED(grid, row % 15 != 0 && column % 15 != 0);
  UPDATE_FROM(grid[5:1][1:2:2])
  CHECK_COPIED(grid, row == 5 && (column == 1 || column == 3));
  UPDATE_FROM(grid[1:14][1])
  CHECK_COPIED(grid, row % 15 != 0 && column == 1);
  // With a step of 1, the rows would end beyond the mapping.
  UPDATE_FROM(grid[7:5:2][8:8])
  CHECK_COPIED(grid, row % 2 && row >= 7 && column >= 8);
}
// clang-format on

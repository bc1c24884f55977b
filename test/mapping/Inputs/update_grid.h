// A grid whose cells say which of them an update has copied from the device.
#pragma once

#include "../../bad_input/Inputs/refusals.h"

enum { kRows = 16, kColumns = 16 };
static int grid[kRows][kColumns];

// Afterwards the device has ones, and the host has zeros.
static inline void fillOnDevice(void *bytes, size_t size) {
  int *cells = (int *)bytes;
  size_t count = size / sizeof(int);
  for (size_t i = 0; i < count; i++)
    cells[i] = 1;
#pragma omp target update to(cells[0 : count])
  memset(bytes, 0, size);
}

static inline void mapGrid(void) {
#pragma omp target enter data map(alloc : grid)
  fillOnDevice(grid, sizeof grid);
}

#define TEXT(...) #__VA_ARGS__
#define UPDATE_FROM(...) _Pragma(TEXT(omp target update from(__VA_ARGS__)))

// Exactly the cells for whose `row` and `column` the condition holds were copied. Clears them.
#define CHECK_COPIED(cells, isNamed)                                                               \
  for (int row = 0; row < kRows; row++)                                                            \
    for (int column = 0; column < kColumns; column++) {                                            \
      CHECK((cells)[row][column] == (isNamed), "[%d][%d] is wrong", row, column);                  \
      (cells)[row][column] = 0;                                                                    \
    }

// The update runs in a child, so on a GPU these checks come before the first use of a device.
#define CHECK_REFUSED(words, setUp, ...) FATAL(words, setUp; UPDATE_FROM(__VA_ARGS__))

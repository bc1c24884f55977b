// Repeating a clause whose base pointer is a struct member still attaches the
// pointer, copies the data back and frees everything once.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = 12 };
struct Row {
  long tag;
  int *cell;
};

int main(void) {
  REQUIRE_DEVICE();
  int *cells = calloc(N, sizeof *cells);
  struct Row row = {7, cells};
  for (int r = 1; r <= 3; r++) {
    uintptr_t onDevice = 0;
#pragma omp target map(tofrom : row) map(tofrom : row.cell[0 : N]) map(tofrom : row.cell[0 : N])   \
    map(from : onDevice)
    {
      onDevice = (uintptr_t)row.cell;
      for (int i = 0; i < N; i++)
        row.cell[i] += i;
    }
    CHECK(onDevice != (uintptr_t)cells, "the device saw the host pointer");
    CHECK(row.cell == cells, "the host pointer changed");
    CHECK(cells[N - 1] == r * (N - 1), "round %d copied back %d", r, cells[N - 1]);
    CHECK(!isPresent(&row) && !isPresent(cells), "something is still mapped");
  }
}

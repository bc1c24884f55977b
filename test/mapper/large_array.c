// A mapper applied to more elements than the 16-bit member index can count copies all of them both
// ways and releases them. There are so many that quadratic work would never finish.
//
// UNSUPPORTED: sanitizer
// REASON: It is about size; smaller tests take the same paths under the sanitizers.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = TEST_ON_GPU ? 70000 : 400000 };
struct Cell {
  long id;
  long *value;
};
#pragma omp declare mapper(struct Cell c) map(c, c.value[0 : 1])

int main(void) {
  REQUIRE_DEVICE();
  struct Cell *cell = malloc(N * sizeof *cell);
  long *value = malloc(N * sizeof *value);
  for (long i = 0; i < N; i++) {
    value[i] = 2 * i;
    cell[i] = (struct Cell){i, &value[i]};
  }
#pragma omp target map(tofrom : cell[0 : N])
  for (long i = 0; i < N; i++)
    *cell[i].value += ++cell[i].id;
  for (long i = 0; i < N; i++) {
    CHECK(cell[i].value == &value[i], "pointer %ld changed", i);
    CHECK(cell[i].id == i + 1 && value[i] == 3 * i + 1, "element %ld came back as %ld, %ld", i,
          cell[i].id, value[i]);
    CHECK(!isPresent(&value[i]), "value %ld is still mapped", i);
  }
  CHECK(!isPresent(cell), "the array is still mapped");
}

// A construct's always, delete and motion clauses reach everything that a mapper names, through
// nested mappers too.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

struct Row {
  int length;
  int *cells;
};
#pragma omp declare mapper(struct Row r) map(r, r.cells[0 : r.length])

struct Table {
  int count;
  struct Row *rows;
};
#pragma omp declare mapper(struct Table t) map(t, t.rows[0 : t.count])

static int cellOnDevice(int *cell) {
  int value = 0;
#pragma omp target map(from : value) map(present, alloc : cell[0 : 1])
  value = *cell;
  return value;
}

int main(void) {
  REQUIRE_DEVICE();
  int first[2] = {1, 2}, second[3] = {3, 4, 5};
  struct Row rows[2] = {{2, first}, {3, second}};
  struct Table table = {2, rows};

#pragma omp target enter data map(to : table)
  second[2] = 50;
#pragma omp target enter data map(to : table)
  CHECK_EQ(cellOnDevice(&second[2]), 5);
#pragma omp target update to(table)
  CHECK_EQ(cellOnDevice(&second[2]), 50);

  second[2] = 60;
#pragma omp target map(always, tofrom : table)
  table.rows[0].cells[1] = table.rows[1].cells[2];
  CHECK_EQ(first[1], 60);

#pragma omp target map(present, tofrom : table)
  table.rows[0].cells[0] = 70;
  CHECK_EQ(first[0], 1);
#pragma omp target update from(table)
  CHECK_TRUE(first[0] == 70 && table.rows == rows && rows[1].cells == second);

#pragma omp target exit data map(delete : table)
  CHECK_TRUE(!isPresent(&table) && !isPresent(rows) && !isPresent(first) && !isPresent(second));

  // A mapper never moves data in a direction that the construct does not name.
#pragma omp target map(to : rows[0 : 2])
  rows[1].cells[0] = rows[1].length = 0;
  CHECK_TRUE(second[0] == 3 && rows[1].length == 3 && !isPresent(second));
}

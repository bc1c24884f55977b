// Up to OpenMP 5.2, `present` reaches only those items of a mapper that lie in the object itself.
// Data behind a pointer is mapped as usual, or skipped by an update or an exit.
//
// RUN: %compile && %run %t 0
// RUN: not --crash %run %t 1 2>&1 | FileCheck %s
// RUN: not --crash %run %t 2 2>&1 | FileCheck %s
// RUN: not --crash %run %t 3 2>&1 | FileCheck %s
// RUN: not --crash %run %t 4 2>&1 | FileCheck %s
// RUN: %compile-19 && %run %t 0
// CHECK: required by 'present'

#include "check.h"

struct List {
  int length;
  int *items;
};
#pragma omp declare mapper(struct List l) map(l.length, l.items[0 : l.length])
#pragma omp declare mapper(header : struct List l) map(l.length, l.items)
#pragma omp declare mapper(strict : struct List l) map(l.length)                                   \
    map(present, to : l.items[0 : l.length])

struct Shelf {
  struct List inner;
  struct List *outer;
};
#pragma omp declare mapper(struct Shelf s) map(s.inner, s.outer[0 : 2])
#pragma omp declare mapper(header : struct Shelf s) map(mapper(header), to : s.inner) map(s.outer)

int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  REQUIRE_DEVICE();
  int first[4] = {1, 2, 3, 4}, second[2] = {5, 6}, third[1] = {7};
  struct List list = {4, first}, lists[2] = {{2, second}, {1, third}};
  struct Shelf shelf = {list, lists};

  if (argv[1][0] == '1') {
#pragma omp target enter data map(present, to : list)
  } else if (argv[1][0] == '2') {
#pragma omp target update to(present : shelf)
  } else if (argv[1][0] == '3') {
#pragma omp target enter data map(to : lists[0 : 1])
#pragma omp target enter data map(present, to : lists[0 : 2])
  } else if (argv[1][0] == '4') {
#pragma omp target enter data map(mapper(header), to : list)
#pragma omp target enter data map(mapper(strict), to : list)
  }
  CHECK_EQ(argv[1][0], '0');

#pragma omp target enter data map(mapper(header), to : list, shelf)
#pragma omp target update to(present : list, shelf)
#pragma omp target map(present, tofrom : list)
  list.items[3] += 10;
#pragma omp target map(present, tofrom : shelf)
  shelf.outer[1].items[0] += shelf.inner.items[3];
  CHECK_TRUE(first[3] == 14 && third[0] == 21 && !isPresent(lists));

#pragma omp target enter data map(mapper(header), to : lists[0 : 2])
#pragma omp target map(present, tofrom : lists[0 : 2])
  lists[0].items[1] += lists[1].items[0];
  CHECK_EQ(second[1], 27);
#pragma omp target exit data map(present, release : list, lists[0 : 2])
  CHECK_TRUE(!isPresent(&list) && !isPresent(lists));
}

// Data mapped through a mapper is reference counted like any other: an inner
// region neither copies nor unmaps it, and the outermost exit does both.
//
// RUN: %compile-and-run

#include "check.h"

struct Bag {
  int hits;
  int *item;
};
#pragma omp declare mapper(struct Bag b) map(b, b.item[0 : 4])

static void run(struct Bag *bag, int count) {
  for (int i = 0; i < count; i++)
    bag[i] = (struct Bag){0, calloc(4, sizeof(int))};
#pragma omp target enter data map(to : bag[0 : count])
  for (int r = 0; r < 3; r++) {
#pragma omp target map(tofrom : bag[0 : count])
    for (int i = 0; i < count; i++)
      bag[i].item[1] = ++bag[i].hits;
    CHECK(isPresent(bag) && isPresent(bag[0].item), "%d bags: an inner region unmapped them",
          count);
    CHECK(bag[0].hits == 0 && bag[0].item[1] == 0, "%d bags: an inner region copied back", count);
  }
#pragma omp target exit data map(from : bag[0 : count])
  for (int i = 0; i < count; i++)
    CHECK(bag[i].hits == 3 && bag[i].item[1] == 3, "%d bags: bag %d came back as %d, %d", count, i,
          bag[i].hits, bag[i].item[1]);
  CHECK(!isPresent(bag) && !isPresent(bag[0].item), "%d bags: still mapped", count);
}

int main(void) {
  REQUIRE_DEVICE();
  static struct Bag one[1], many[5];
  run(one, 1);
  run(many, 5);
}

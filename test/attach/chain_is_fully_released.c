// Mapping every link of a three-level pointer chain in one construct gives a
// usable chain on the device and leaves none of the links mapped afterwards.
//
// RUN: %compile-and-run

#include "check.h"

struct Leaf {
  int size;
  int *data;
};
struct Branch {
  int id;
  struct Leaf *leaf;
};
struct Root {
  int id;
  struct Branch *branch;
};

int main(void) {
  REQUIRE_DEVICE();
  int data[4] = {0};
  struct Leaf leaf = {4, data};
  struct Branch branch = {2, &leaf};
  struct Root root = {1, &branch};
  for (int r = 1; r <= 3; r++) {
    uintptr_t seen = 0;
#pragma omp target map(to : root, root.branch[0 : 1], root.branch->leaf[0 : 1])                    \
    map(tofrom : root.branch -> leaf->data[0 : 4]) map(from : seen)
    {
      seen = (uintptr_t)root.branch->leaf->data;
      root.branch->leaf->data[2] += 10;
    }
    CHECK(seen != (uintptr_t)data, "the chain ends in host memory");
    CHECK(data[2] == 10 * r, "round %d copied back %d", r, data[2]);
    CHECK(!isPresent(&root) && !isPresent(&branch) && !isPresent(&leaf) && !isPresent(data),
          "still mapped: root %d, branch %d, leaf %d, data %d", isPresent(&root),
          isPresent(&branch), isPresent(&leaf), isPresent(data));
  }
}

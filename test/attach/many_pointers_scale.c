// Updating one element of an array of attached pointers touches only that element's pointer. There
// are so many that visiting all of them in each update would never finish.
//
// UNSUPPORTED: sanitizer
// REASON: It is about size; smaller tests take the same paths under the sanitizers.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = TEST_ON_GPU ? 3000 : 400000 };
struct Node {
  long *value;
  long copy;
};

int main(void) {
  REQUIRE_DEVICE();
  struct Node *node = calloc(N, sizeof *node);
  long *value = malloc(N * sizeof *value);
#pragma omp target enter data map(to : node[0 : N])
  for (int i = 0; i < N; i++) {
    value[i] = 5L * i;
    node[i].value = &value[i];
#pragma omp target enter data map(to : node[i].value[0 : 1])
  }
  for (int i = 0; i < N; i++) {
    node[i].copy = 1;
#pragma omp target update to(node[i : 1])
  }
  memset(value, 0, N * sizeof *value); // Only the device copies are right now.
#pragma omp target
  for (int i = 0; i < N; i++)
    node[i].copy += *node[i].value;
  for (int i = 0; i < N; i++) {
#pragma omp target update from(node[i : 1])
    CHECK(node[i].copy == 5L * i + 1 && node[i].value == &value[i], "element %d is wrong", i);
  }
}

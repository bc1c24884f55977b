// Variables declared for the device are always present, link variables only while mapped, and
// pointers to indirect functions are translated.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

int table[4] = {1, 2, 3, 4}, linked[4] = {5, 6, 7, 8}, *cursor;
#pragma omp declare target enter(table, cursor) link(linked)

__attribute__((noinline)) int lastOfEach(void) { return table[3] + linked[3]; }
#pragma omp declare target enter(lastOfEach)

int firstOfTable(void) { return table[0]; }
#pragma omp declare target enter(firstOfTable) indirect

static void variables(void) {
  int seen = 0;
  table[0] = 10;
#pragma omp target map(tofrom : table) map(from : seen)
  seen = table[0]++;
  CHECK_TRUE(seen == 1 && table[0] == 10);
#pragma omp target exit data map(delete : table)
  CHECK_TRUE(isPresent(table));
#pragma omp target update from(table[0 : 1])
  CHECK_EQ(table[0], 2);
#pragma omp target map(always, tofrom : table[1 : 1])
  table[1] *= 10;
  CHECK_EQ(table[1], 20);
}

static void linkVariables(void) {
  for (int round = 0; round < 2; round++) {
    CHECK_TRUE(!isPresent(linked));
    linked[3] = 100 + round;
#pragma omp target map(tofrom : linked)
    linked[0] = lastOfEach();
    CHECK_EQ(linked[0], 104 + round);
  }
}

static void globalPointer(void) {
  int data[4] = {1, 2, 3, 4};
  cursor = data;
#pragma omp target enter data map(to : cursor[1 : 2])
#pragma omp target
  cursor[2] += cursor[1];
  CHECK_EQ(data[2], 3);
#pragma omp target exit data map(from : cursor[1 : 2])
  CHECK_TRUE(data[2] == 5 && cursor == data && !isPresent(data + 1));
}

static void indirectCall(void) {
  int (*volatile chosen)(void) = firstOfTable;
  int (*function)(void) = chosen;
  int seen = 0;
  table[0] = -1; // The host's version of the function would read this.
#pragma omp target map(from : seen)
  seen = function();
  CHECK_EQ(seen, 2);
}

int main(void) {
  REQUIRE_DEVICE();
  variables();
  linkVariables();
  globalPointer();
  indirectCall();
}

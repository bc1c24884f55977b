// Patterns work as people type them, and one that takes nothing is reported. A launch during which
// the program ends is kept, and never passes.
// REQUIRES: ferry && host
// UNSUPPORTED: sanitizer, checking
// REASON: The device makes no difference, and the command cannot have a sanitizer preloaded.
// DEFINE: %{ferry} = %run %build/bin/ferry
// DEFINE: %{record} = %{ferry} record --output %t.d
// RUN: %compile && rm -rf %t.d
// RUN: %{record} --kernel nosuch -- %t 2>&1 | grep "'nosuch' matches none .* choosing_launches.c:[0-9]*"
// RUN: %{record} --launch 3 -- %t 2>&1 | grep "launch 3 was asked for, and no such kernel had more than 2"
// RUN: %{record} --kernel choosing_launches.c:3 -- %t 2>&1 | grep "nothing is recorded"
// RUN: %run bash -c 'ulimit -f 512; FERRY_RECORD=%t.d %t 2>&1' | grep "not recorded: .*too large"
// RUN: not %{ferry} replay %t.d 2>&1 | grep "no launch is recorded"
// RUN: %{record} --kernel %s:%(line+18) -- %t
// RUN: %{record} --kernel ./choosing_launches.c:%(line+17):1 -- %t
// RUN: %{record} --kernel divide:%(line+16) -- %t
// RUN: %{record} --kernel 'choos*.c' -- %t
// RUN: %{ferry} replay %t.d | grep "4 of 4 agree"
//
// RUN: rm -rf %t.d && not --crash %{record} -- %t crash
// RUN: not %{ferry} replay %t.d 2>&1 | grep "has crashed"
// RUN: rm -rf %t.d && not --crash env END_HERE=1 %{record} -- %t
// RUN: not %{ferry} replay %t.d 2>&1 | grep "runs, but has no results to compare"
// RUN: echo kept > %t.d/tuning.txt && not %{ferry} tune %t.d && grep -x kept %t.d/tuning.txt
#include "check.h"

#include <signal.h>

static int divide(int by) {
  int result[1 << 18] = {0};
  // Its environment is not in a record.
#pragma omp target map(result)
  result[0] = by == 0 || getenv("END_HERE") ? raise(SIGKILL) : 12 / by;
  return result[0];
}

int main(int argc, char **argv) {
  (void)argv;
  CHECK_EQ(divide(2 - argc) + divide(3), 16);
}

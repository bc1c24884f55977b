// Tuning drops a geometry that changes the results, and a saved one stays within the clauses.
// REQUIRES: ferry, host
// UNSUPPORTED: sanitizer, checking
// REASON: The simulator's times say nothing, and the command cannot have a sanitizer preloaded.
// DEFINE: %{ferry} = %run %build/bin/ferry
// RUN: %compile && rm -rf %t.d && %{ferry} record --output %t.d -- %t 2>&1 | FileCheck %s --check-prefix=PLAIN
// PLAIN-DAG: can reach host memory, through argument
// PLAIN-DAG: teams: 5
// RUN: not %{ferry} tune %t.d 2>&1 | FileCheck %s --check-prefix=TUNE
// TUNE-DAG: it can reach host memory, which is not recorded
// TUNE-DAG: tune.c:[[#@LINE+22]] {{.*}} 5 x 1 {{.*}} 5 x 1 {{.*}} 5 x 1 {{.*}} {{[1-9][0-9]*$}}
// The first version of the format is read, whatever has become of its pieces.
// RUN: rm -rf %t.old && mkdir -p %t.old/launches && cp %S/../ferry/Inputs/record1.json %t.old/launches
// RUN: not %{ferry} replay %t.old 2>&1 | grep "bad.c:5 cannot be replayed: the record is damaged: .*pieces"
// RUN: head -1 %t.d/tuning.txt | grep -x "ferry-tuning 1"
//
// RUN: grep -ho '__omp_offloading[a-z0-9_]*count[a-z0-9_]*' %t.d/launches/*.json | sort -u | grep '_l[0-9]*$' > %t.name
// RUN: sed 's/.*/cpu & 2 1/' %t.name > %t.fewer && sed 's/.*/CPU & 0x40 1/' %t.name > %t.more
// RUN: env FERRY_TUNING=%t.fewer %run %t | grep "teams: 2"
// RUN: env FERRY_TUNING=%t.more %run %t | grep "teams: 5"
// RUN: env FERRY_TUNING=%s %run %t 2>&1 | grep "FERRY_TUNING is not used: .*line 1"
//
// A folder that takes no more files costs the record, and not the run.
// RUN: rm -rf %t.full && %run FERRY_RECORD=%t.full %t vanish %t.full/pieces 2>&1 | grep "is not recorded: cannot write"
// RUN: not %{ferry} replay %t.full 2>&1 | grep "no launch is recorded"
#include "check.h"

static int host = 7;

static int count(void) {
  int teams = 0;
  // Its result is its geometry.
#pragma omp target teams num_teams(5) thread_limit(1) map(teams)
  teams = omp_get_num_teams();
  return teams;
}

int main(int wordCount, char **words) {
  if (wordCount > 2)
    CHECK_EQ(remove(words[2]), 0);
  printf("teams: %d\n", count());
  int *unmapped = &host, seen = 0;
#pragma omp target map(seen)
  seen = *unmapped;
  return seen != 7;
}

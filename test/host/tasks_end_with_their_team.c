// Teams that take turns on a thread each finish their own tasks, detached ones too.
// REQUIRES: host
// REASON: A GPU's device runtime has no detached tasks.
// RUN: %compile && %run %t
#include "check.h"

enum { kTeams = 12 };

int main(void) {
  REQUIRE_DEVICE();
  int ran[kTeams] = {0}, seenAfter[kTeams] = {0};
#pragma omp target teams num_teams(kTeams) thread_limit(1) map(tofrom : ran, seenAfter)
  {
    int team = omp_get_team_num();
#pragma omp parallel
    {
      omp_event_handle_t event;
#pragma omp task detach(event) depend(out : ran[team])
      ran[team]++;
#pragma omp task depend(inout : ran[team])
      ran[team] *= 10;
      omp_fulfill_event(event);
    }
    seenAfter[team] = ran[team];
  }
  for (int team = 0; team < kTeams; team++)
    CHECK_EQ(seenAfter[team], 10);
}

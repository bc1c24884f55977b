// Deferred regions with no dependences race to create, attach, copy back and remove the same
// mappings. Each adds to a slot of its own, so any lost copy shows in the sums.
//
// RUN: %compile-and-run

#include "check.h"

enum { TASKS = 64, ROUNDS = 12 };

static int direct[TASKS], behind[TASKS];
static struct {
  int step, *slots;
} holder = {3, behind};

// The arrays are mapped whole, in either order.
static void addOnce(int slot) {
  if (slot % 2) {
#pragma omp target map(direct) map(to : holder) map(holder.slots[0 : TASKS]) nowait
    direct[slot] += 1, holder.slots[slot] += holder.step;
  } else {
#pragma omp target map(to : holder) map(holder.slots[0 : TASKS]) map(direct) nowait
    direct[slot] += 1, holder.slots[slot] += holder.step;
  }
}

int main(void) {
  REQUIRE_DEVICE();
  for (int round = 0; round < ROUNDS; round++) {
    // In every second round, the reference that the tasks start out sharing goes away under them.
    if (round % 2) {
#pragma omp target enter data map(to : direct)
    }
    for (int slot = 0; slot < TASKS; slot++) {
      addOnce(slot);
      if (round % 2 && slot == TASKS / 2) {
#pragma omp target exit data map(from : direct) nowait
      }
    }
#pragma omp taskwait
    CHECK_TRUE(!isPresent(direct) && !isPresent(behind) && !isPresent(&holder));
    CHECK_TRUE(holder.slots == behind);
  }
  for (int slot = 0; slot < TASKS; slot++) {
    CHECK_EQ(direct[slot], ROUNDS);
    CHECK_EQ(behind[slot], 3 * ROUNDS);
  }
}

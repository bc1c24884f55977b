// Uses what an image has to be linked and set up for.
#include "check.h"

#include <math.h>
#include <signal.h>

#pragma omp begin declare target
volatile int scale = 3; // So that the constructor runs on the device.
struct Seeded {
  Seeded() : value(scale * 2) {}
  int value;
} seeded;
#pragma omp end declare target

int main() {
  if (getenv("IGNORE_CHILDREN"))
    signal(SIGCHLD, SIG_IGN);
  REQUIRE_DEVICE();
  scale = 4;
#pragma omp target update to(scale)
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 100; ++i)
    sum += i * scale + seeded.value + (int)exp2((double)(i % 2));
  CHECK_EQ(sum, 4950 * 4 + 600 + 150);
}

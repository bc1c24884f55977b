// The vendor's math library gives what the host's does, also for the huge arguments that take its
// slow paths.
//
// REQUIRES: gpu
// REASON: A CPU device uses the host's library.
//
// RUN: %compile -lm && %run %t
#include "check.h"

#include <math.h>

// clang-format off
#define EACH(F) \
  F(sin, x) F(cos, x) F(tan, x) F(atan, x) F(tanh, x) F(erf, x) F(cbrt, x) F(floor, x) F(round, x) \
  F(sqrt, fabs(x)) F(log, fabs(x)) F(log1p, fabs(x)) F(exp, 1 / x) F(asin, x / (1 + fabs(x)) / 2) \
  F(pow, fabs(x), 0.3) F(fmod, x, 7) F(hypot, x, 2) F(atan2, x, 3) F(fmax, x, 1)
// clang-format on
#define NAME(name, ...) #name,
#define COMPUTE(name, ...) *wide++ = name(__VA_ARGS__), *narrow++ = name##f(__VA_ARGS__);

static const char *const kNames[] = {EACH(NAME)};
enum { kFunctions = sizeof kNames / sizeof *kNames, kInputs = 6 };

static void computeAll(double x, double *wide, float *narrow) { EACH(COMPUTE) }

int main(void) {
  const double inputs[kInputs] = {0.25, -1.5, 2.5, 1000, -0x1.8p40, 0x1.4p100};
  double wide[kInputs][kFunctions], wantedWide[kFunctions];
  float narrow[kInputs][kFunctions], wantedNarrow[kFunctions];
#pragma omp target parallel for map(from : wide, narrow)
  for (int i = 0; i < kInputs; i++)
    computeAll(inputs[i], wide[i], narrow[i]);

  for (int i = 0; i < kInputs; i++) {
    computeAll(inputs[i], wantedWide, wantedNarrow);
    for (int f = 0; f < kFunctions; f++)
      CHECK(fabs(wide[i][f] - wantedWide[f]) <= 1e-14 * fabs(wantedWide[f]) &&
                fabsf(narrow[i][f] - wantedNarrow[f]) <= 1e-5 * fabsf(wantedNarrow[f]),
            "%s at %g is %.17g and %.9g, not %.17g and %.9g", kNames[f], inputs[i], wide[i][f],
            narrow[i][f], wantedWide[f], wantedNarrow[f]);
  }
}

// The same launch on the same data gives the same bits, wherever it is launched from and whatever
// else is running.
// REQUIRES: host
// REASON: the order of a GPU's reduction belongs to its device runtime.
// RUN: %compile && %run %t
// RUN: env OMP_NUM_THREADS=3 %run %t
// RUN: env OMP_NUM_THREADS=7 %run %t
#include "check.h"

#include <pthread.h>

#define PRAGMA(text) _Pragma(#text)
enum { kMost = 60000, kRounds = 6 };
static float terms[kMost];

#define DEFINE_SUM(name, ...)                                                                      \
  static float name(int n) {                                                                       \
    float sum = 0.1f;                                                                              \
    PRAGMA(omp target __VA_ARGS__ reduction(+ : sum))                                              \
    for (int i = 0; i < n; i++)                                                                    \
      sum += terms[i];                                                                             \
    PRAGMA(omp taskwait)                                                                           \
    return sum;                                                                                    \
  }

DEFINE_SUM(combined, teams distribute parallel for)
DEFINE_SUM(teamsOnly, teams distribute)
DEFINE_SUM(manyTeams, teams distribute num_teams(301) dist_schedule(static, 5))
DEFINE_SUM(fewTeams, teams distribute parallel for num_teams(2))
DEFINE_SUM(threadsOnly, parallel for)
DEFINE_SUM(threeThreads, parallel for num_threads(3) schedule(auto))
DEFINE_SUM(deferred, teams distribute parallel for nowait)

static float rowByRow(int n) {
  float sum = 0.1f;
#pragma omp target teams reduction(+ : sum)
#pragma omp distribute
  for (int row = 0; row < 10; row++) {
    float part = 0;
#pragma omp parallel for reduction(+ : part) if (row % 3 != 0)
    for (int i = row; i < n; i += 10)
      part += terms[i];
    sum += part;
  }
  return sum;
}

static float nestedAndSerial(int n) {
  float sum = 0.1f;
#pragma omp target parallel for reduction(+ : sum)
  for (int row = 0; row < 10; row++) {
    float part = 0;
#pragma omp parallel for reduction(+ : part) if (row % 3 != 0)
    for (int i = row; i < n; i += 10)
      part += terms[i];
    sum += part;
  }
  return sum;
}

static float twoLoops(int n) {
  float sums[2] = {0.1f, 0.2f};
#pragma omp target parallel map(sums)
  for (int half = 0; half < 2; half++) {
#pragma omp for reduction(+ : sums[half : 1]) nowait
    for (int i = half; i < n; i += 2)
      sums[half] += terms[i];
  }
  return sums[0] + sums[1];
}

static float (*const forms[])(int) = {combined,    teamsOnly,    manyTeams, fewTeams,
                                      threadsOnly, threeThreads, rowByRow,  nestedAndSerial,
                                      twoLoops,    deferred};
static const int sizes[] = {3, 1000, kMost};
enum { kForms = sizeof forms / sizeof *forms, kSizes = sizeof sizes / sizeof *sizes };
static float first[kForms][kSizes];

static void checkForms(int count) {
  for (int form = 0; form < count; form++)
    for (int size = 0; size < kSizes; size++)
      for (int round = 0; round < kRounds; round++) {
        float sum = forms[form](sizes[size]);
        CHECK(sum == first[form][size], "form %d over %d gave %a, and %a at first", form,
              sizes[size], sum, first[form][size]);
      }
}

static void *checkOnThread(void *unused) {
  checkForms(kForms - 1);
  return unused;
}

int main(void) {
  REQUIRE_DEVICE();
  double exact = 0.1;
  for (int i = 0; i < kMost; i++)
    exact += terms[i] = ((float)rand() / (float)RAND_MAX - 0.4f) * (float)(1 + i % 1000);
#pragma omp target enter data map(to : terms)
  for (int form = 0; form < kForms; form++) {
    for (int size = 0; size < kSizes; size++)
      first[form][size] = forms[form](sizes[size]);
    double ratio = first[form][kSizes - 1] / exact;
    CHECK(ratio > 0.999 && ratio < 1.001, "form %d is off by a factor of %g", form, ratio);
  }
  checkForms(kForms);
#pragma omp parallel num_threads(3)
  checkForms(kForms);

  pthread_t threads[3];
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, checkOnThread, NULL);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
}

// However many threads launch kernels, the process keeps a few threads for each core. And a size
// that was written for a GPU does not end the program.
// REQUIRES: host
// REASON: only a CPU device runs kernels on the process's threads.
// UNSUPPORTED: sanitizer
// REASON: sanitizers need more addresses than the limit here.
// RUN: %compile && env OMP_NUM_THREADS=16 %run %t parallel
// RUN: env OMP_NUM_THREADS=16 %run %t pthreads
// RUN: env OMP_MAX_ACTIVE_LEVELS=2 %run %t limited
// RUN: env OMP_NUM_THREADS_DEV=100000 %run %t limited
// RUN: env OMP_NUM_THREADS=2 %run %t meeting
#include "check.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum { kCores = 16, kTrips = 100000 };

static int countThreads(void) {
  char line[200];
  int threads = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    sscanf(line, "Threads: %d", &threads);
  fclose(status);
  return threads;
}

static void *launch(void *unused) {
  for (int round = 0; round < 6; round++) {
    usleep(rand() % 10000);
    long count = 0;
#pragma omp target teams distribute parallel for reduction(+ : count)
    for (int i = 0; i < kTrips; i++)
      count += (i + 1.0) / (i + 1) > 0;
#pragma omp target parallel for reduction(+ : count)
    for (int i = 0; i < kTrips; i++)
      count++;
    CHECK_EQ(count, 2 * kTrips);
  }
  // The launchers, their helpers, and three teams; a loaded machine may let in one or two more.
  CHECK(countThreads() <= 7 * kCores, "%d threads for %d cores", countThreads(), kCores);
  return unused;
}

static void checkGpuSizes(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){3UL << 30, 3UL << 30});
  int size = 0, limit = 0, leaves = 0;
#pragma omp target parallel num_threads(1024) map(size, limit, leaves)
  {
#pragma omp masked
    size = omp_get_num_threads(), limit = omp_get_thread_limit();
#pragma omp parallel num_threads(1024)
#pragma omp atomic
    leaves++;
  }
  CHECK(size == limit || size == 1024, "%d threads under a limit of %d", size, limit);
  CHECK_TRUE(leaves >= size && leaves <= limit);
  int count = 0;
#pragma omp target map(count)
  {
    omp_set_num_threads(1 << 20);
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < 5000; i++)
      count++;
  }
  CHECK_EQ(count, 5000);
}

// More regions than have room at once still get to meet.
static void checkKernelsMeet(void) {
  int arrived = 0;
#pragma omp target data map(arrived)
#pragma omp parallel num_threads(3)
#pragma omp target parallel map(arrived)
#pragma omp masked
  {
    __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 3)
      usleep(100);
  }
  CHECK_EQ(arrived, 3);
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  alarm(120);
  if (strcmp(argv[1], "limited") == 0) {
    checkGpuSizes();
  } else if (strcmp(argv[1], "meeting") == 0) {
    checkKernelsMeet();
  } else if (strcmp(argv[1], "parallel") == 0) {
#pragma omp parallel
    launch(NULL);
  } else {
    pthread_t threads[kCores];
    for (int i = 0; i < kCores; i++)
      pthread_create(&threads[i], NULL, launch, NULL);
    for (int i = 0; i < kCores; i++)
      pthread_join(threads[i], NULL);
  }
}

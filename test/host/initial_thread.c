// Wherever a kernel is launched from, it is an initial thread with its own controls and tasks, and
// its parallel regions get real teams.
// REQUIRES: host
// REASON: the controls and nested teams of a GPU belong to its device runtime.
// RUN: %compile && env OMP_NUM_THREADS=3 %run %t
// ThreadSanitizer cannot start threads in the child of a fork.
// RUN: env OMP_NUM_THREADS=3 OMP_PROC_BIND=close %run %t %if !thread-sanitizer %{ fork %}
// RUN: env OMP_NUM_THREADS=' 3, 2' OMP_SCHEDULE='Dynamic,5' %run %t nested
#include "check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static int nested;

#pragma omp begin declare target
static void checkInitialThread(void) {
  CHECK_EQ(omp_get_thread_num(), 0);
  CHECK_EQ(omp_get_num_threads(), 1);
  CHECK_EQ(omp_get_level(), 0);
  CHECK_EQ(omp_get_active_level(), 0);
  CHECK_EQ(omp_in_parallel(), 0);
  CHECK_EQ(omp_get_team_size(0), 1);
  CHECK_EQ(omp_get_ancestor_thread_num(1), -1);
}

__attribute__((noinline)) static int countOrphanedWork(void) {
  int count = 0;
  int *shared = &count;
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 10; i++)
    ++*shared;
#pragma omp barrier
#pragma omp single
  ++*shared;
#pragma omp masked
  ++*shared;
  return count;
}
#pragma omp end declare target

static void checkControls(void) {
  for (int round = 0; round < 2; round++) {
#pragma omp target firstprivate(nested)
    {
      omp_sched_t kind;
      int chunk;
      omp_get_schedule(&kind, &chunk);
      CHECK_EQ(kind, nested ? omp_sched_dynamic : omp_sched_static);
      CHECK_EQ(chunk, nested ? 5 : 0);
      CHECK_EQ(omp_get_max_threads(), 3);
      CHECK_EQ(omp_get_dynamic(), 0);
      CHECK_EQ(omp_in_final(), 0);
      omp_set_num_threads(4);
      omp_set_schedule(omp_sched_dynamic, 9);
#pragma omp parallel private(kind, chunk)
      {
        omp_get_schedule(&kind, &chunk);
        CHECK_EQ(chunk, 9);
        CHECK_EQ(omp_get_num_threads(), 4);
      }
    }
  }
}

static void checkRegions(void) {
  int leaves = 0, tasks = 0;
#pragma omp target map(leaves, tasks) firstprivate(nested)
  {
    checkInitialThread();
    CHECK_EQ(countOrphanedWork(), 12);
    checkInitialThread();
#pragma omp parallel if (nested < 0) num_threads(7)
#pragma omp parallel num_threads(2)
    {
      int outer = omp_get_thread_num();
#pragma omp parallel
      {
        CHECK_EQ(omp_get_level(), 3);
        CHECK_EQ(omp_get_active_level(), nested ? 2 : 1);
        CHECK_EQ(omp_get_team_size(1), 1);
        CHECK_EQ(omp_get_team_size(2), 2);
        CHECK_EQ(omp_get_ancestor_thread_num(2), outer);
#pragma omp atomic
        leaves++;
      }
      for (int i = 0; i < 10; i++) {
#pragma omp task
#pragma omp atomic
        tasks += omp_get_level() == 2;
      }
    }
#pragma omp task shared(tasks)
    tasks += 100;
  }
  CHECK_EQ(leaves, nested ? 4 : 2);
  CHECK_EQ(tasks, 120);

  int limit = 2, size = 0;
#pragma omp target thread_limit(limit) map(size)
  {
    CHECK_EQ(omp_get_thread_limit(), 2);
#pragma omp parallel num_threads(3)
#pragma omp masked
    size = omp_get_num_threads();
  }
  CHECK_EQ(size, 2);
}

static void *checkAll(void *unused) {
  omp_set_num_threads(2);
  omp_set_schedule(omp_sched_guided, 7);
  checkControls();
  checkRegions();
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  CHECK_EQ(chunk, 7);
  CHECK_EQ(omp_get_max_threads(), 2);
  return unused;
}

// Large copies use the same threads as kernels.
static void checkLargeCopy(void) {
  enum { kSize = (9 << 20) + 5 };
  char *bytes = calloc(kSize, 1);
  bytes[kSize - 1] = 3;
#pragma omp target map(bytes[ : kSize])
  bytes[kSize / 2] = bytes[kSize - 1]++;
  CHECK_EQ(bytes[kSize / 2] * 10 + bytes[kSize - 1], 34);
  free(bytes);
}

static void checkFromEveryPlace(void) {
  checkLargeCopy();
  checkAll(NULL);
#pragma omp parallel num_threads(3)
  {
    checkAll(NULL);
#pragma omp task final(1)
    checkAll(NULL);
  }
#pragma omp parallel num_threads(1)
  checkAll(NULL);
}

static void checkFromHiddenHelpers(void) {
  int sums[20] = {0};
  for (int k = 0; k < 20; k++) {
#pragma omp target nowait map(sums[k : 1]) depend(out : sums[k])
    {
      checkInitialThread();
      CHECK_EQ(countOrphanedWork(), 12);
      CHECK_EQ(omp_get_max_threads(), 3);
      omp_set_num_threads(5);
      int seen = 0;
#pragma omp taskloop num_tasks(4) reduction(+ : seen)
      for (int i = 0; i < 8; i++)
        seen += omp_in_explicit_task() * omp_get_max_threads();
#pragma omp task depend(out : seen) shared(seen)
#pragma omp critical
      seen++;
#pragma omp taskwait
      CHECK_EQ(seen, 41);
#pragma omp parallel num_threads(3) reduction(+ : sums[k : 1])
      {
#pragma omp barrier
        sums[k] += omp_get_thread_num() + omp_get_level();
      }
    }
#pragma omp target teams distribute parallel for nowait depend(inout : sums[k]) schedule(dynamic)  \
    reduction(+ : sums[k : 1])
    for (int i = 0; i < 10; i++)
      sums[k] += omp_get_level();
    checkRegions();
  }
#pragma omp taskwait
  for (int k = 0; k < 20; k++)
    CHECK_EQ(sums[k], 16);
}

static void checkInForkedChild(void) {
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    checkFromEveryPlace();
    _exit(0);
  }
  int status;
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
}

// libomp frees a thread's task memory when the thread ends, though workers may still list some of
// it. So this thread ends only after the program's last task.
static void *checkAllAndStay(void *barrier) {
  checkAll(NULL);
  pthread_barrier_wait(barrier);
  pthread_barrier_wait(barrier);
  return NULL;
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  nested = strcmp(argv[argc - 1], "nested") == 0;
  pthread_t thread;
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&thread, NULL, checkAllAndStay, &barrier);
  pthread_barrier_wait(&barrier);
  checkFromEveryPlace();

  if (strcmp(argv[argc - 1], "fork") == 0)
    checkInForkedChild();
  checkFromHiddenHelpers();
  pthread_barrier_wait(&barrier);
  pthread_join(thread, NULL);
}

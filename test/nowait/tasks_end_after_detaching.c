// libomp still reads a task just after it has detached it. So Ferry must not complete a task, which
// lets another thread free it, while the thread that ran it is still inside.
//
// The crash needs that thread to lose its processor within a few instructions. This test stands
// between Ferry and libomp instead, and sees each early completion.
//
// RUN: %compile -D_GNU_SOURCE= -rdynamic -lrt && %run %t
// REQUIRES: ferry && host
// REASON: It is about the way in which Ferry completes tasks.
#define _GNU_SOURCE
#include "Inputs/cases.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { kRounds = 4000 };

void **__kmpc_omp_get_target_async_handle_ptr(int thread);

// One task is detached at a time.
static _Atomic int detachingThread, detached, completedEarly;
static void **_Atomic detachedTask;

void *__kmpc_task_allow_completion_event(void *place, int thread, void *task) {
  void *(*next)(void *, int, void *) = dlsym(RTLD_NEXT, __func__);
  detachingThread = thread;
  detachedTask = __kmpc_omp_get_target_async_handle_ptr(thread);
  detached++;
  return next(place, thread, task);
}

void omp_fulfill_event(omp_event_handle_t event) {
  static void (*_Atomic next)(omp_event_handle_t);
  completedEarly += __kmpc_omp_get_target_async_handle_ptr(detachingThread) == detachedTask;
  if (!next)
    next = dlsym(RTLD_NEXT, __func__);
  next(event);
}

static void holdUp(int signal) { nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL); }

static timer_t interruptThisThread(void) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
  event._sigev_un._tid = syscall(SYS_gettid);
  CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
  struct timespec period = {.tv_nsec = 170000};
  CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL), 0);
  return timer;
}

int main(void) {
  REQUIRE_DEVICE();
  signal(SIGUSR1, holdUp);
  _Atomic int *onHost = &detached;
  int count = 0;
#pragma omp parallel num_threads(2)
  {
    timer_t timer = interruptThisThread();
#pragma omp single
    for (int round = 0; round < kRounds; round++) {
      int before = detached;
      // It ends just as another thread has detached its task.
#pragma omp target nowait is_device_ptr(onHost) map(tofrom : count)
      {
        for (double end = omp_get_wtime() + 200e-6; *onHost == before && omp_get_wtime() < end;)
          ;
        count++;
      }
#pragma omp taskwait
    }
    timer_delete(timer);
  }
  CHECK_EQ(count, kRounds);
  CHECK(detached > 0, "no task was detached");
  CHECK_EQ(completedEarly, 0);
}

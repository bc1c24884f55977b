// The mistakes that are found with no help from the kernel, and so on a GPU too.
// REQUIRES: ferry
// UNSUPPORTED: thread-sanitizer
// REASON: It needs rehearsals, and the checker makes none beside that sanitizer.
// RUN: %compile
// DEFINE: %{check} = env FERRY_CHECK=on %run %t
#include "check.h"

enum { N = 2000 };

static int field[N], other[N];
#pragma omp declare target
int counter;
#pragma omp end declare target

static void advance(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++)
    field[i] += i + 1;
}

// RUN: %{check} stale 2>&1 | FileCheck %s --check-prefix=STALE
static __attribute__((noinline)) void stale(void) {
#pragma omp target data map(field)
  for (int step = 0; step < 20; step++) {
    advance();
    // STALE: check warning: the host at any_device.c:[[@LINE+4]] reads an old value: the device has changed byte 36 of 'field' {{.*}} [stale-host]
    // STALE: stack: #0 stale at any_device.c:[[@LINE+3]]
    // STALE-NEXT: stack: #1 main at any_device.c:
    if (step % 7 == 6)
      printf("%d\n", field[9]);
  }
  // STALE: check: 0 errors, 1 warning
}

// RUN: %{check} stale-kinds 2>&1 | FileCheck %s --check-prefix=KINDS
static void staleKinds(void) {
  double local[8] = {0}, *heap = calloc(N, sizeof *heap), sum = 0;
#pragma omp target data map(local, heap[0 : N], field)
  {
#pragma omp target
    local[5] = 1;
    // KINDS: the host at any_device.c:[[@LINE+1]] reads an old value: {{.*}} of 'local'
    printf("%g\n", local[5]);
#pragma omp target
    heap[N - 1] = 1;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
    for (int i = 0; i < N; i++)
      // KINDS: reads an old value: {{.*}} of 'heap[0:N]'
      sum += heap[i];
    advance();
    FILE *file = fopen("/dev/null", "w");
    // KINDS: the host at any_device.c:[[@LINE+1]] reads an old value: {{.*}} of 'field'
    fwrite(field, sizeof field, 1, file);
    fclose(file);
  }
#pragma omp target
  counter++;
  // KINDS: reads an old value: {{.*}} of 'counter' (4 bytes, declare target)
  printf("%d %g\n", counter, sum);
  free(heap);
  // KINDS: check: 0 errors, 4 warnings
}

// RUN: %{check} overwritten 2>&1 | FileCheck %s --check-prefix=OVER
static void overwritten(void) {
#pragma omp target data map(field, other)
  {
    advance();
    field[0] = 5;
    // OVER: the copy to the device at any_device.c:[[@LINE+1]]:1 overwrites newer data: the device has changed byte 8 of 'field'
#pragma omp target update to(field)
    // OVER: the copy to the host {{.*}} overwrites newer data: the host has changed byte 12 of 'other'
    other[3] = 1;
  }
  // OVER: check: 0 errors, 2 warnings
}

// RUN: %{check} partial 2>&1 | FileCheck %s --check-prefix=PARTIAL
static void partial(void) {
#pragma omp target enter data map(to : field)
  advance();
  // PARTIAL: changes to 'field' {{.*}} are dropped at any_device.c:[[@LINE+1]]:1, as the copy back leaves out byte 4000
#pragma omp target exit data map(from : field[0 : N / 2])
#pragma omp target data map(to : other)
  {
#pragma omp target
    other[0] = other[N - 1] = 1;
#pragma omp target update from(other[0 : N / 2])
  }
  // PARTIAL: the host at any_device.c:[[@LINE+1]] reads an old value: {{.*}} byte 7996 of 'other'
  printf("%d\n", other[N - 1]);
  // PARTIAL: check: 0 errors, 2 warnings
}

// RUN: %{check} races 2>&1 | FileCheck %s --check-prefix=RACES
static void races(void) {
  static int input[N], output[N], last[N];
  int result = 0;
#pragma omp target data map(field, other, input, output, last)
  {
#pragma omp target nowait
    field[7] = 1;
    // RACES: the copy at any_device.c:[[@LINE+1]]:1 reads byte 28 of 'field' {{.*}}, which the kernel at any_device.c:[[@LINE-2]]:1 writes, with no dependence
#pragma omp target update from(field)
#pragma omp target nowait depend(out : other)
    for (int i = 0; i < N; i++)
      other[i] = 1;
    // RACES: the kernel at any_device.c:[[@LINE+1]]:1 reads byte 0 of 'other'
#pragma omp target nowait depend(out : last)
    for (int i = 0; i < N; i++)
      last[i] = other[i];
#pragma omp target nowait
    for (int i = 0; i < N; i++)
      output[i] = input[i] + 1;
    // RACES: the kernel at any_device.c:[[@LINE+1]]:1 writes byte 0 of 'input' {{.*}} any_device.c:[[@LINE-3]]:1 reads
#pragma omp target nowait
    for (int i = 0; i < N; i++)
      input[i] = 2;
#pragma omp target nowait map(result)
    result = 3;
    // RACES: the host at any_device.c:[[@LINE+1]] reads byte 0 of 'result'
    printf("%d\n", result);
#pragma omp taskwait
  }
  // RACES: check: 0 errors, 4 warnings
}

// RUN: %{check} host-task 2>&1 | FileCheck %s --check-prefix=TASK
static void hostTask(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target nowait map(field) depend(out : field)
    field[1] = 1;
#pragma omp task
    // TASK: the host at any_device.c:[[@LINE+1]] reads byte 4 of 'field' {{.*}} [race]
    printf("%d\n", field[1]);
  }
}

static __attribute__((noinline)) void leavesEarly(void) {
  int local[N] = {1};
#pragma omp target nowait map(to : local) map(from : field)
  for (int i = 0; i < N; i++)
    field[i] = local[i] + 1;
}

// RUN: not %{check} frame 2>&1 | FileCheck %s --check-prefix=FRAME
static void frame(void) {
  // FRAME: check error: the deferred construct at any_device.c:[[@LINE-7]]:1 outlives the stack frame that holds 'local'
  leavesEarly();
#pragma omp taskwait
  // FRAME: check: 1 error, 0 warnings
}

static __attribute__((noinline)) void send(int *data, int count) {
#pragma omp target data map(to : data[0 : count])
  ;
}

// RUN: %if !sanitizer %{ not %{check} extents 2>&1 | FileCheck %s --check-prefix=EXTENTS %}
static void extents(void) {
  int *heap = calloc(100, sizeof *heap), local[4] = {0};
  volatile int more = 1;
  // EXTENTS: 'heap[0:100 + more]' {{.*}} reaches 4 bytes past the end of the 400 bytes allocated at any_device.c:[[@LINE-2]]
#pragma omp target data map(to : heap[0 : 100 + more])
  ;
  // EXTENTS: reaches 4 bytes past the end of the variable 'field' of 8000 bytes
#pragma omp target data map(alloc : field[0 : N + more])
  ;
  // EXTENTS: 'data[0:count]' {{.*}} past the end of its stack frame
  send(local, 64);
  free(heap);
}

// RUN: %{check} leak 2>&1 | FileCheck %s --check-prefix=LEAK
static void leak(void) {
  // LEAK: mapping left at exit: 'field'
  // LEAK-NEXT: also 'other'
#pragma omp target enter data map(to : field)
#pragma omp target enter data map(to : other)
  // LEAK: check: 0 errors, 1 warning
}

int main(int count, char **words) {
  const struct {
    const char *name;
    void (*volatile make)(void);
  } mistakes[] = {{"stale", stale},
                  {"stale-kinds", staleKinds},
                  {"overwritten", overwritten},
                  {"partial", partial},
                  {"races", races},
                  {"host-task", hostTask},
                  {"frame", frame},
                  {"extents", extents},
                  {"leak", leak}};
  REQUIRE_DEVICE();
  for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
    if (strcmp(words[count - 1], mistakes[i].name) == 0)
      mistakes[i].make();
}

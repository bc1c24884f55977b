// A correct program does under the checker exactly what it does without, and gets no finding.
// RUN: %compile && env FERRY_CHECK=on FERRY_CHECK_STRICT=on %run %t %t.file
// REQUIRES: ferry
// REASON: The checker is Ferry's own.
#include "check.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N = 3000 };

static volatile sig_atomic_t surprises;
static void onSignal(int number) { surprises += number; }
static void onFork(void) { ++surprises; }

static void *worksWithSignalsBlocked(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  double values[100];
  double **table = omp_target_alloc(sizeof *table, 0), *row = omp_target_alloc(sizeof *row, 0);
#pragma omp target is_device_ptr(table, row)
  *table = row;
#pragma omp target map(from : values) is_device_ptr(table)
  for (int i = 0; i < 100; i++)
    **table = values[i] = i;
  CHECK_EQ(values[99], 99);
  omp_target_free(table, 0);
  omp_target_free(row, 0);
  return unused;
}

// All but the ends is stale while the host reads and writes those through system calls.
static void passesMappedDataToTheSystem(int file, int *shared) {
  static int field[N];
#pragma omp target data map(field)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      field[i] = i + 1;
#pragma omp target update from(field[0 : 2])
    CHECK_EQ(write(file, field, 8), 8);
    ++*shared;
    CHECK_EQ(pread(file, field + N - 2, 8, 0), 8);
#pragma omp target update to(field[N - 2 : 2])
  }
  CHECK_EQ(lseek(file, 0, SEEK_END), 8);
  CHECK_TRUE(field[N - 1] == 2 && field[5] == 6 && *shared == 1);
}

static void kernelsHaveEffectsOnce(int file, const char *path, int *shared) {
#if !TEST_ON_GPU
  struct {
    void *carried;
    char text[6];
  } state = {malloc(8), "hello"};
  long counter = (long)shared, name = (long)path, written = 0;
#pragma omp target map(to : state) map(from : written)
  {
    written = write(file, state.text, 5);
    FILE *log = fopen((const char *)name, "a");
    fputs(state.text, log);
    fclose(log);
    ++*(int *)counter;
  }
  CHECK_TRUE(written == 5 && *shared == 2);
  CHECK_EQ(lseek(file, 0, SEEK_END), 18);
  free(state.carried);
#endif
}

static void changesBothCopiesAlike(void) {
  static double values[64];
  double seen = 0;
#pragma omp target data map(to : values)
  {
    values[3] = 2;
#pragma omp target
    values[3] = 2;
    values[4] += 1;
#pragma omp target map(to : values)
    values[4] += 1, values[5] += 1;
    values[5] += 1;
#pragma omp target map(to : values) map(from : seen)
    seen = values[3];
  }
  CHECK_EQ(seen, values[3]);
}

static void attachesByHand(void) {
  struct Link {
    struct Link *next;
  } last = {NULL}, first = {&last}, *next = &last;
#pragma omp target data map(first) map(to : last)
  {
#pragma omp target
    first.next = next;
    CHECK_TRUE(*(struct Link *volatile *)&first.next == &last);
#pragma omp target
    first.next = NULL;
  }
}

static void startsAfreshEachRound(void) {
  int work[64], sum = 0;
#pragma omp target data map(alloc : work)
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 64; i++)
      ((volatile int *)work)[i] = i;
#pragma omp target update to(work)
#pragma omp target map(sum)
    for (int i = 0; i < 64; i++)
      sum += ++work[i];
#pragma omp target update from(work[0 : 1])
  }
  CHECK_EQ(sum, 3 * 64 * 65 / 2);
}

static void pipelinesPieces(void) {
  enum { kPiece = N / 3 };
  static int in[N], out[N];
  int *from = in, *to = out;
#pragma omp target data map(alloc : in, out)
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int first = 0; first < N; first += kPiece) {
#pragma omp task depend(out : in[first : kPiece])
    for (int i = first; i < first + kPiece; i++)
      in[i] = i;
#pragma omp target update to(in[first : kPiece]) nowait depend(inout : in[first : kPiece])
#pragma omp target nowait depend(in : in[first : kPiece]) depend(out : out[first : kPiece])
    for (int i = first; i < first + kPiece; i++)
      to[i] = 2 * from[i];
#pragma omp target update from(out[first : kPiece]) nowait depend(inout : out[first : kPiece])
#pragma omp task depend(in : out[first : kPiece])
    CHECK_EQ(out[first + 7], 2 * (first + 7));
  }
}

static void isOrderedByTheEndsOfRegions(void) {
  int count = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2)
#pragma omp masked
#pragma omp target nowait map(count)
    count++;
    CHECK_EQ(count, round + 1);
  }
#if !TEST_ON_GPU // There, atomic updates cannot be told from others.
  double total = 0;
#pragma omp target data map(total)
#pragma omp taskgroup
  for (int round = 0; round < 3; round++) {
#pragma omp target nowait map(total)
#pragma omp atomic
    total += 0.5;
  }
  CHECK_TRUE(total == 1.5);
#endif
}

int main(int count, char **words) {
  REQUIRE_DEVICE();
  signal(SIGCHLD, onSignal);
  pthread_atfork(onFork, onFork, onFork);
  int file = open(words[count - 1], O_RDWR | O_CREAT | O_TRUNC, 0600);
  int *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, worksWithSignalsBlocked, NULL);
  pthread_join(thread, NULL);
  passesMappedDataToTheSystem(file, shared);
  kernelsHaveEffectsOnce(file, words[count - 1], shared);
  changesBothCopiesAlike();
  attachesByHand();
  startsAfreshEachRound();
  pipelinesPieces();
  isOrderedByTheEndsOfRegions();
  CHECK_EQ(surprises, 0);
}

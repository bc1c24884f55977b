// Each common mapping mistake is found, with its variable, its lines and a fix.
// REQUIRES: host
// UNSUPPORTED: thread-sanitizer
// REASON: Accesses are seen only on CPU devices, and a rehearsal may find that sanitizer's locks taken.
// RUN: %compile -g -rdynamic
// DEFINE: %{check} = env FERRY_CHECK=on %run %t
#include "check.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 100 };

// A sanitizer gets each crash after the checker, and must end it with a signal too.
const char *__asan_default_options(void) { return "abort_on_error=1"; }

static int *newInts(int count) {
  static int *volatile newest; // Keeps it from counting as a leak.
  int *ints = newest = malloc(count * sizeof *ints);
  for (int i = 0; i < count; i++)
    ints[i] = i;
  return ints;
}

// RUN: not %{check} pointer 2>&1 | FileCheck %s --check-prefix=POINTER
static void pointer(void) {
  int *data = newInts(N);
  for (int round = 0; round < 3; round++) {
    // POINTER: check error: the kernel at mistakes.c:[[@LINE+2]]:1 uses unmapped host data, through 'data'
    // POINTER-NEXT: add map(data[0:n])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      data[i]++;
  }
  CHECK_EQ(data[1], 4); // The rehearsal left no trace.
  // POINTER: check: 1 error, 0 warnings
}

// RUN: not %{check} member 2>&1 | FileCheck %s --check-prefix=MEMBER
static void member(void) {
  int local[N] = {0};
  struct {
    long size;
    int *unused, *data;
  } box = {N, newInts(N), local};
  // MEMBER: check error: the kernel at mistakes.c:[[@LINE+2]]:1 uses unmapped host data, through the pointer at byte 16 of 'box'
  // MEMBER-NEXT: declare a mapper
#pragma omp target map(box)
  box.data[3] = 1;
}

// RUN: not %{check} short-read 2>&1 | FileCheck %s --check-prefix=READ
static void shortRead(void) {
  int *data = newInts(N), sum = 0, count = N / 2 + 1;
  // READ: check error: the kernel at mistakes.c:[[@LINE+1]]:1 reads 0 bytes past the end of 'data[0:N / 2]' (200 bytes
#pragma omp target map(to : data[0 : N / 2]) map(sum)
  for (int i = 0; i < count; i++)
    sum += data[i];
}

// RUN: not %{check} before 2>&1 | FileCheck %s --check-prefix=BEFORE
static void before(void) {
  int *data = aligned_alloc(64, 1024);
  // BEFORE: check error: the kernel at mistakes.c:[[@LINE+1]]:1 writes 4 bytes before the start of 'data[2:8]'
#pragma omp target map(data[2 : 8])
  data[1] = 1;
}

// A write is found in any launch, however late.
// RUN: not %{check} late-write 2>&1 | FileCheck %s --check-prefix=LATE
static void lateWrite(void) {
  int *data = newInts(N);
#pragma omp target data map(data[0 : N - 1])
  for (int i = 0; i < N; i++) {
    // LATE: check error: the kernel at mistakes.c:[[@LINE+1]]:1 writes 0 bytes past the end of 'data[0:N - 1]'
#pragma omp target
    data[i] = 0;
  }
}

// RUN: not --crash %{check} far 2>&1 | FileCheck %s --check-prefix=FAR
static void far(void) {
  int *data = newInts(N * N);
  // FAR: check error: the kernel at mistakes.c:[[@LINE+1]]:1 writes 39596 bytes past the end of 'data[0:N]'
#pragma omp target map(data[0 : N])
  data[N * N - 1] = 1;
}

// RUN: not --crash %{check} crash 2>&1 | FileCheck %s --check-prefix=CRASH
static void crash(void) {
  int *data = newInts(N), *none = NULL;
  // CRASH: check error: the kernel at mistakes.c:[[@LINE+4]]:1 crashed: Segmentation fault
  // CRASH-NEXT: its name is __omp_offloading_{{.*}}crash
  // CRASH-NEXT: it reads address 0x0000000000000008, through a null pointer
  // CRASH-NEXT: the nearest mapping {{.*}} 'data[0:N]'
#pragma omp target map(data[0 : N])
  data[0] = none[2];
}

// RUN: not --crash %{check} freed 2>&1 | FileCheck %s --check-prefix=FREED
static void freed(void) {
  // FREED: check error: the kernel at mistakes.c:[[@LINE+4]]:1 writes freed device memory: byte 4 of the 64 bytes allocated on device 0 at mistakes.c:[[@LINE+2]]
  // FREED-NEXT: it was freed at mistakes.c:[[@LINE+2]]
  int *data = omp_target_alloc(64, 0);
  omp_target_free(data, 0);
#pragma omp target is_device_ptr(data)
  data[1] = 1;
}

// RUN: not %{check} host-touch 2>&1 | FileCheck %s --check-prefix=TOUCH
static void hostTouch(void) {
  int *own = omp_target_alloc(64, 0), *data = newInts(N);
#pragma omp target is_device_ptr(own)
  own[2] = 7;
  // TOUCH: check error: the host reads device memory at mistakes.c:[[@LINE+1]]: byte 8 of the 64 bytes
  CHECK_EQ(own[2], 7);
#pragma omp target is_device_ptr(own)
  own[0] = 0;
  // TOUCH: check error: the host reads device memory at mistakes.c:[[@LINE+1]]: byte 0 of the 64 bytes
  puts((const char *)own);
  omp_target_free(own, 0);
#pragma omp target data map(data[0 : N]) use_device_ptr(data)
  // TOUCH: check error: the host writes device memory at mistakes.c:[[@LINE+1]]: byte 4 of 'data[0:N]'
  data[1] = 0;
}

// RUN: not %{check} frees 2>&1 | FileCheck %s --check-prefix=FREES
static void frees(void) {
  void *twice = omp_target_alloc(64, 0), *elsewhere = omp_target_alloc(64, 1);
  omp_target_free(twice, 0);
  void *next = omp_target_alloc(64, 0);
  // FREES: check error: double free at mistakes.c:[[@LINE+2]] of the 64 bytes
  // FREES-NEXT: it was freed at mistakes.c:[[@LINE-3]]
  omp_target_free(twice, 0);
  // FREES: check error: the free at mistakes.c:[[@LINE+2]] names memory that is not
  // FREES-NEXT: it was allocated on device 1
  omp_target_free(elsewhere, 0);
  omp_target_free(elsewhere, 1);
  omp_target_free(next, 0);
  // FREES: check: 2 errors, 0 warnings
}

// RUN: not %{check} long-copy 2>&1 | FileCheck %s --check-prefix=COPY
static void longCopy(void) {
  void *small = omp_target_alloc(N, 0);
  int host = omp_get_initial_device(), *data = newInts(N);
  // COPY: check error: the copy at mistakes.c:[[@LINE+1]] writes up to 300 bytes past the end
  int wrote = omp_target_memcpy(small, data, N * sizeof(int), 0, 0, 0, host);
  // COPY: check error: the copy at mistakes.c:[[@LINE+1]] reads up to 8 bytes past the end
  int read = omp_target_memcpy(data, small, 4, 0, N + 4, host, 0);
  // COPY: refused: 1 1
  fprintf(stderr, "refused: %d %d\n", wrote != 0, read != 0);
  omp_target_free(small, 0);
}

// RUN: %{check} stale 2>&1 | FileCheck %s --check-prefix=STALE
static void stale(void) {
  int *data = newInts(N), seen = 0;
#pragma omp target data map(to : data[0 : N])
  {
    data[5] = -1;
    // STALE: check warning: 'to' of 'data[0:N]' at mistakes.c:[[@LINE+2]]:1 copies nothing, {{.*}} byte 20 of {{.*}} mapped at mistakes.c:[[@LINE-3]]
    // STALE-NEXT: target update to
#pragma omp target map(to : data[0 : N]) map(from : seen)
    seen = data[5];
    // STALE: check warning: the kernel at mistakes.c:[[@LINE+1]]:1 reads an old value
#pragma omp target map(from : seen)
    seen = data[5];
  }
  // STALE: check: 0 errors, 2 warnings
}

// RUN: %{check} dropped 2>&1 | FileCheck %s --check-prefix=DROPPED
static void dropped(void) {
  int *data = newInts(N);
#pragma omp target enter data map(to : data[0 : N])
#pragma omp target map(tofrom : data[0 : N])
  data[1] = 9;
  // DROPPED: check warning: the device's changes to 'data[0:N]' {{.*}} are dropped at mistakes.c:[[@LINE+3]]:1
  // DROPPED-NEXT: the last kernel {{.*}} mistakes.c:[[@LINE-3]]
  // DROPPED-NEXT: an inner 'from' copied nothing
#pragma omp target exit data map(delete : data[0 : N])
}

// RUN: %{check} unwritten 2>&1 | FileCheck %s --check-prefix=UNWRITTEN
static void unwritten(void) {
  int *data = newInts(N), seen = 0;
  // UNWRITTEN: check warning: the kernel at mistakes.c:[[@LINE+1]]:1 reads device memory that was never written: byte 12 of 'data[0:N]'
#pragma omp target map(alloc : data[0 : N]) map(from : seen)
  seen = data[3] != 0;
  // UNWRITTEN: check warning: the kernel at mistakes.c:[[@LINE+1]]:1 reads device memory that was never written: byte 0 of 'seen'
#pragma omp target map(from : seen)
  seen += 2;
  // UNWRITTEN: check warning: device memory that was never written is copied over host data at mistakes.c:[[@LINE+1]]:1, from byte 200
#pragma omp target map(from : data[0 : N])
  for (int i = 0; i < N / 2; i++)
    data[i] = i;
}

// RUN: %{check} free-mapped 2>&1 | FileCheck %s --check-prefix=MAPPED
static void freeMapped(void) {
  int *first = newInts(N);
#pragma omp target enter data map(to : first[0 : N])
  // MAPPED: check warning: host memory is freed at mistakes.c:[[@LINE+1]] while it is mapped as 'first[0:N]'
  free(first);
  // MAPPED: check warning: mapping left at exit: 'first[0:N]'
}

// RUN: %{check} move-mapped 2>&1 | FileCheck %s --check-prefix=MOVED
static void moveMapped(void) {
  int *grown = newInts(N);
  int *pages = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#pragma omp target enter data map(to : grown[0 : N], pages[0 : N])
  // MOVED: check warning: host memory is freed at mistakes.c:[[@LINE+1]] while it is mapped as 'grown[0:N]'
  void *volatile larger = realloc(grown, 1 << 24);
  // MOVED: check warning: host memory is freed at mistakes.c:[[@LINE+1]] while it is mapped as 'pages[0:N]'
  munmap(pages, 4096);
  free(larger);
}

// RUN: not %{check} mapped-pointer 2>&1 | FileCheck %s --check-prefix=ASKED
static void mappedPointer(void) {
  int *data = newInts(N);
#pragma omp target data map(data[0 : N])
  // ASKED: check error: the host reads device memory at mistakes.c:[[@LINE+1]]: byte 8 of 'data[0:N]'
  CHECK_EQ(((int *)omp_get_mapped_ptr(data, 0))[2], 2);
}

// RUN: not --crash %{check} bad-copies 2>&1 | FileCheck %s --check-prefix=COPIES
static void badCopies(void) {
  int host = omp_get_initial_device(), *data = newInts(N), *block = omp_target_alloc(64, 0);
  // COPIES: check error: the copy at mistakes.c:[[@LINE+1]] reads {{.*}} as host memory
  omp_target_memcpy(data, block, 64, 0, 0, 0, host);
  // COPIES: check error: the copy at mistakes.c:[[@LINE+1]] writes {{.*}} as host memory
  omp_target_memcpy(block, data, 64, 0, 0, host, host);
  omp_target_free(block, 0);
  // COPIES: check error: the copy at mistakes.c:[[@LINE+1]] writes freed device memory
  omp_target_memcpy(block, data, 64, 0, 0, 0, host);
}

// More is freed than the checker holds back, so this block has had an earlier life.
// RUN: not --crash %{check} freed-late 2>&1 | FileCheck %s --check-prefix=REUSED
static void freedLate(void) {
  for (int i = 0; i < 6000; i++)
    omp_target_free(omp_target_alloc(i % 2 ? 64 : 4096 * (1 + i % 100), 0), 0);
  int *data = omp_target_alloc(48, 0);
  omp_target_free(data, 0);
  // REUSED: check error: the kernel at mistakes.c:[[@LINE+1]]:1 writes freed device memory: byte 4 of the 48 bytes
#pragma omp target is_device_ptr(data)
  data[1] = 1;
}

static void *runUntilTold(void *semaphores) {
  long address = (long)semaphores;
#pragma omp target
  {
    sem_post((sem_t *)address);
    sem_wait((sem_t *)address + 1);
  }
  return NULL;
}

// The other thread's kernel never ends in the child, and must not count as running there.
// RUN: %{check} forked 2>&1 | FileCheck %s --check-prefix=FORKED
static void forked(void) {
  sem_t semaphores[2];
  sem_init(&semaphores[0], 0, 0);
  sem_init(&semaphores[1], 0, 0);
  pthread_t other;
  pthread_create(&other, NULL, runUntilTold, semaphores);
  sem_wait(&semaphores[0]);
  if (fork() == 0) {
    // FORKED: check error: the host reads device memory
    mappedPointer();
    _exit(0);
  }
  wait(NULL);
  sem_post(&semaphores[1]);
  pthread_join(other, NULL);
}

// RUN: %{check} leaks 2>&1 | FileCheck %s --check-prefix=LEAKS
static void leaks(void) {
  // LEAKS: check warning: allocation left at exit: the 1024 bytes allocated on device 0 at mistakes.c:[[@LINE+2]], and 2 more from that line, 3.0 KiB in all
  for (volatile int i = 0; i < 3; i++)
    CHECK_TRUE(omp_target_alloc(1024, 0));
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*make)(void);
  } mistakes[] = {{"pointer", pointer},
                  {"member", member},
                  {"short-read", shortRead},
                  {"before", before},
                  {"late-write", lateWrite},
                  {"far", far},
                  {"crash", crash},
                  {"freed", freed},
                  {"host-touch", hostTouch},
                  {"frees", frees},
                  {"long-copy", longCopy},
                  {"stale", stale},
                  {"dropped", dropped},
                  {"unwritten", unwritten},
                  {"free-mapped", freeMapped},
                  {"leaks", leaks},
                  {"move-mapped", moveMapped},
                  {"mapped-pointer", mappedPointer},
                  {"bad-copies", badCopies},
                  {"freed-late", freedLate},
                  {"forked", forked}};
  REQUIRE_DEVICE();
  for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
    if (argc == 2 && strcmp(argv[1], mistakes[i].name) == 0)
      mistakes[i].make();
  return 0;
}

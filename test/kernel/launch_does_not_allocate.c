// Once warm, launching a region calls no allocator, whatever it maps.
//
// REQUIRES: host
// UNSUPPORTED: sanitizer || checking
// REASON: It replaces malloc, which the sanitizers also do and the fake drivers call. The checker uses memory of its own.
//
// RUN: %compile -rdynamic && %run %t

#include "check.h"

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static volatile long allocations;

static void *counted(void *block) {
  allocations++;
  return block;
}

void *malloc(size_t size) { return counted(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return counted(__libc_realloc(block, size)); }
void *aligned_alloc(size_t align, size_t size) { return counted(__libc_memalign(align, size)); }
int posix_memalign(void **block, size_t align, size_t size) {
  return !(*block = aligned_alloc(align, size));
}

enum { N = 64, WARM_UP = 100, ROUNDS = 2000 };
static double resident[N], in[N], out[N], *residentPointer = resident;
static struct {
  double scale, offset[3];
} parameters = {2, {1}};

static void empty(void) {
#pragma omp target
  {
  }
}

static void presentData(void) {
  double *p = residentPointer;
#pragma omp target map(tofrom : p[0 : N])
  p[0]++;
}

static void newMaps(void) {
  double *from = in, *to = out;
#pragma omp target map(to : from[0 : N]) map(tofrom : to[0 : N])
  to[0] += from[0];
}

static void firstprivates(void) {
  int index = 1;
#pragma omp target firstprivate(parameters)
  resident[index] += parameters.scale + parameters.offset[0];
}

static void update(void) {
#pragma omp target update to(resident[2 : 2])
}

static void expectNone(const char *name, void (*construct)(void)) {
  for (int i = 0; i < WARM_UP; i++)
    construct();
  long before = allocations;
  for (int i = 0; i < ROUNDS; i++)
    construct();
  long calls = allocations - before;
  CHECK(calls == 0, "%s: %ld allocations in %d rounds", name, calls, ROUNDS);
}

int main(void) {
  long before = allocations;
  REQUIRE_DEVICE();
  CHECK(allocations > before, "the counter misses the runtime's first allocations");
  in[0] = 1;
#pragma omp target data map(tofrom : resident)
  {
    expectNone("empty region", empty);
    expectNone("present data", presentData);
    expectNone("new maps", newMaps);
    expectNone("firstprivates", firstprivates);
    expectNone("update", update);
  }
  int runs = WARM_UP + ROUNDS;
  CHECK_TRUE(resident[0] == runs && resident[1] == 3 * runs && out[0] == runs);
}

// A double, foreign or misdirected omp_target_free is reported, and harms no allocation.
//
// UNSUPPORTED: checking
// REASON: The checker adds lines to stderr.
// RUN: %compile %with-cpu && %run %t 2>&1 | FileCheck %s

#include "check.h"

static void announce(const char *what, void *pointer) {
  fprintf(stderr, "%s %012lx\n", what, (unsigned long)pointer);
}

int main(void) {
  REQUIRE_DEVICE();
  int device = omp_get_default_device(), host = omp_get_initial_device();
  for (size_t size = 64; size <= 64 << 16; size <<= 16) {
    char *freed = omp_target_alloc(size, device), *live = omp_target_alloc(size, device);
    char *foreign = malloc(size), byte = 0;
    omp_target_memset(live, 7, size, device);
    omp_target_free(freed, device);

    announce("twice", freed);
    omp_target_free(freed, device);
    announce("foreign", foreign);
    omp_target_free(foreign, device);
    announce("interior", live + 16);
    omp_target_free(live + 16, device);
    announce("other device", live);
    omp_target_free(live, host - 1);

    char *first = omp_target_alloc(size, device), *second = omp_target_alloc(size, device);
    CHECK_TRUE(first != second && first != live && second != live);
    CHECK_TRUE(first != foreign && second != foreign);
    omp_target_memcpy(&byte, live, 1, 0, 16, host, device);
    CHECK_EQ(byte, 7);
    free(foreign);
  }
  fputs("done\n", stderr);
}

// CHECK:      twice [[#%x,ADDRESS:]]
// CHECK-NEXT: ferry: {{.*}}[[#%x,ADDRESS]]
// CHECK:      {{^}}foreign [[#%x,ADDRESS:]]
// CHECK-NEXT: ferry: {{.*}}[[#%x,ADDRESS]]
// CHECK:      {{^}}interior [[#%x,ADDRESS:]]
// CHECK-NEXT: ferry: {{.*}}[[#%x,ADDRESS]]
// CHECK:      {{^}}other device [[#%x,ADDRESS:]]
// CHECK-NEXT: ferry: {{.*}}[[#%x,ADDRESS]]
// CHECK:      {{^}}done

// When a pointee is unmapped and mapped again at another device address, the
// pointer is attached anew, and a later update of its holder keeps the new value.
//
// RUN: %compile-and-run

#include "check.h"

enum { N = 32 };
struct Box {
  int *data;
  int version;
};
int *sharedData;
#pragma omp declare target enter(sharedData)

int main(void) {
  REQUIRE_DEVICE();
  int dev = omp_get_default_device();
  struct Box box = {calloc(N, sizeof(int)), 0};
  sharedData = calloc(N, sizeof(int));
#pragma omp target enter data map(to : box)
  for (int r = 1; r <= 8; r++) {
    box.version = box.data[0] = sharedData[0] = r;
#pragma omp target enter data map(to : box.data[0 : N])
#pragma omp target enter data map(to : sharedData[0 : N])
#pragma omp target update to(box, sharedData)
    uintptr_t member = 0, global = 0;
    int version = 0;
#pragma omp target map(from : member, global, version)
    {
      member = (uintptr_t)box.data;
      global = (uintptr_t)sharedData;
      version = box.version;
    }
    CHECK(version == r, "round %d: version is %d", r, version);
    CHECK(member == (uintptr_t)omp_get_mapped_ptr(box.data, dev), "round %d: stale member pointer",
          r);
    CHECK(global == (uintptr_t)omp_get_mapped_ptr(sharedData, dev),
          "round %d: stale global pointer", r);
#pragma omp target exit data map(release : box.data[0 : N])
#pragma omp target exit data map(release : sharedData[0 : N])
    // Occupy the freed blocks so that the next round gets other addresses.
    omp_target_alloc(N * sizeof(int), dev);
    omp_target_alloc(N * sizeof(int), dev);
  }
  CHECK(isPresent(&box), "the holder was unmapped along with its pointee");
}

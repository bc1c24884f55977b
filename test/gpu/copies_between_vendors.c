// A copy between an NVIDIA and an AMD GPU goes through the host, in pieces of 16 MiB.
// RUN: %cc-amdgpu -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: %compile %t.so %link-ferry -lFerryOffload && env FAKE_DRIVER_DEVICES=1 %run %t
// REQUIRES: cuda, fake-gpu, ferry
// REASON: It needs one GPU of each vendor, which the two fakes provide.
#include "../offload/Inputs/ol_check.h"

#ifdef LIBRARY
void needsAmdImage(void) {
#pragma omp target
  ;
}
#else
void needsAmdImage(void);
void (*volatile keepsLibrary)(void) = needsAmdImage;

enum { kCount = (16 << 20) / sizeof(int) + 5, kBytes = kCount * sizeof(int) };
static int sent[kCount], received[kCount];

static void checkArrived(void) {
  CHECK_EQ(memcmp(sent, received, kBytes), 0);
  memset(received, 0, kBytes);
}

static void throughOpenMp(void) {
  int nvidia = 0, amd = omp_get_num_devices() - 1, here = omp_get_initial_device();
  CHECK_TRUE(amd > nvidia);
  int *from = omp_target_alloc(kBytes, nvidia), *to = omp_target_alloc(kBytes, amd);
  CHECK_EQ(omp_target_memcpy(from, sent, kBytes, 0, 0, nvidia, here), 0);
  CHECK_EQ(omp_target_memcpy(to, from, kBytes, 0, 0, amd, nvidia), 0);
  CHECK_EQ(omp_target_memcpy(received, to, kBytes, 0, 0, here, amd), 0);
  checkArrived();

  // The other way: a square from the middle of a 4 x 4 array to its corner.
  const size_t volume[] = {2, 2}, corner[] = {0, 0}, middle[] = {1, 1}, shape[] = {4, 4};
  CHECK_EQ(omp_target_memcpy_rect(from, to, sizeof(int), 2, volume, corner, middle, shape, shape,
                                  nvidia, amd),
           0);
  CHECK_EQ(omp_target_memcpy(received, from, 16 * sizeof(int), 0, 0, here, nvidia), 0);
  for (int i = 0; i < 16; i++)
    CHECK_EQ(received[i], sent[i % 4 < 2 && i / 4 < 2 ? i + 5 : i]);
  omp_target_free(from, nvidia);
  omp_target_free(to, amd);
}

static void throughOffloadApi(void) {
  startOl();
  int last = 0;
  while (typeOf(devices[last + 1]) == OL_DEVICE_TYPE_GPU)
    last++;
  ol_device_handle_t nvidia = devices[0], amd = devices[last];
  CHECK_TRUE(amd != nvidia);
  void *from = allocate(amd, OL_ALLOC_TYPE_DEVICE, kBytes);
  void *to = allocate(nvidia, OL_ALLOC_TYPE_DEVICE, kBytes);
  ol_queue_handle_t queue = newQueue(nvidia);
  OK(olMemcpy(queue, from, amd, sent, host, kBytes));
  OK(olMemcpy(queue, to, nvidia, from, amd, kBytes));
  OK(olMemcpy(queue, received, host, to, nvidia, kBytes));
  OK(olSyncQueue(queue));
  checkArrived();
  OK(olShutDown());
}

int main(void) {
  REQUIRE_DEVICE();
  for (int i = 0; i < kCount; i++)
    sent[i] = i + 1;
  throughOpenMp();
  throughOffloadApi();
}
#endif

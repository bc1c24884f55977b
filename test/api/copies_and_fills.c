// The copy and fill routines, blocking and deferred, between every kind of place.
//
// RUN: %compile %with-cpu && %run %t

#include "check.h"

#include <limits.h>

enum { PLANES = 3, ROWS = 4, COLUMNS = 5, N = PLANES * ROWS * COLUMNS };
static int host;

static void readBack(int *to, const void *from, int device) {
  CHECK_EQ(omp_target_memcpy(to, from, N * sizeof(int), 0, 0, host, device), 0);
}

// Sends a 2x2x3 box at (1, 2, 1) to (0, 1, 2) of an array with another shape.
static void copyBox(int toDevice, int fromDevice, int deferred) {
  int cells[N];
  for (int i = 0; i < N; i++)
    cells[i] = i;
  void *from = omp_target_alloc(sizeof cells, fromDevice);
  void *to = omp_target_alloc(sizeof cells, toDevice);
  CHECK_EQ(omp_target_memcpy(from, cells, sizeof cells, 0, 0, fromDevice, host), 0);
  size_t volume[] = {2, 2, 3}, fromAt[] = {1, 2, 1}, toAt[] = {0, 1, 2};
  size_t fromShape[] = {PLANES, ROWS, COLUMNS}, toShape[] = {2, 5, 6};
  if (deferred) {
    omp_depend_t order;
#pragma omp depobj(order) depend(inout : to)
    CHECK_TRUE(omp_target_memset_async(to, 0xff, sizeof cells, toDevice, 1, &order) == to);
    CHECK_EQ(omp_target_memcpy_rect_async(to, from, sizeof(int), 3, volume, toAt, fromAt, toShape,
                                          fromShape, toDevice, fromDevice, 1, &order),
             0);
#pragma omp taskwait
  } else {
    CHECK_TRUE(omp_target_memset(to, 0xff, sizeof cells, toDevice) == to);
    CHECK_EQ(omp_target_memcpy_rect(to, from, sizeof(int), 3, volume, toAt, fromAt, toShape,
                                    fromShape, toDevice, fromDevice),
             0);
  }
  readBack(cells, to, toDevice);
  for (int i = 0; i < N; i++) {
    int p = i / 30, r = i / 6 % 5 - 1, c = i % 6 - 2;
    int inBox = r >= 0 && r < 2 && c >= 0 && c < 3;
    CHECK_EQ(cells[i], inBox ? ((p + 1) * ROWS + r + 2) * COLUMNS + c + 1 : -1);
  }

  CHECK_EQ(omp_target_memcpy(to, from, 8, 4, 40, toDevice, fromDevice), 0);
  readBack(cells, to, toDevice);
  CHECK_TRUE(cells[0] == -1 && cells[1] == 10 && cells[2] == 11 && cells[3] == -1);
  omp_target_free(from, fromDevice);
  omp_target_free(to, toDevice);
}

int main(void) {
  REQUIRE_DEVICE();
  host = omp_get_initial_device();
  int device = omp_get_default_device(), places[] = {host, device, host - 1};
  for (int to = 0; to < 3; to++)
    for (int from = 0; from < 3; from++) {
      copyBox(places[to], places[from], 0);
      copyBox(places[to], places[from], 1);
    }

  int x = 0;
  CHECK_TRUE(!omp_target_alloc(0, device));
  CHECK_EQ(omp_target_memcpy(&x, &x, 0, 0, 0, host, host), 0);
  CHECK_TRUE(omp_target_memcpy(NULL, &x, sizeof x, 0, 0, device, host) != 0);
  CHECK_EQ(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, device, host),
           INT_MAX);
}

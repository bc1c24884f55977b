// A pointer's section may be mapped and named in use_device_ptr or use_device_addr on one
// construct. The runtime writes the device address into the compiler's array of bases, which the
// end of the region passes again. The end must not read through it, and must still release
// everything.
//
// RUN: %compile-and-run
// RUN: %compile-19 && %run %t

#include "check.h"

namespace {

constexpr int kLength = 8;

void storeOnDevice(double *device, double value) {
#pragma omp target is_device_ptr(device)
  device[1] = value;
}

struct Buffer {
  double *data;
  double **rows;

  void lendPointer() {
#pragma omp target data map(tofrom : data[0 : kLength]) use_device_ptr(data)
    storeOnDevice(data, 1);
  }
  void lendPointerToPointers() {
    double **host = rows;
#pragma omp target data map(to : rows[0 : 1]) use_device_ptr(rows)
    CHECK_TRUE(rows == omp_get_mapped_ptr(host, omp_get_default_device()));
  }
  // The region takes no reference, so it drops none.
  void mapInsideRegion() {
    double *host = data;
#pragma omp target data use_device_ptr(data)
    {
#pragma omp target enter data map(to : host[0 : kLength])
    }
  }
};

struct Pair {
  double *first;
  double second;
};
#pragma omp declare mapper(Pair p) map(p, p.first[0 : kLength])

double *global;
Pair *globalPairs;

} // namespace

int main() {
  REQUIRE_DEVICE();
  double values[kLength] = {};
  double *row = values;
  Buffer buffer{values, &row};
  auto isAllReleased = [&] {
    return !isPresent(values) && !isPresent(&buffer.data) && !isPresent(&buffer.rows) &&
           !isPresent(&row) && !isPresent(&global) && !isPresent(&globalPairs);
  };

  buffer.lendPointer();
  CHECK_TRUE(values[1] == 1 && isAllReleased());
  buffer.lendPointerToPointers();
  CHECK_TRUE(isAllReleased());

  global = values;
#pragma omp target data map(tofrom : global[0 : kLength]) use_device_ptr(global)
  storeOnDevice(global, 2);
  CHECK_TRUE(values[1] == 2 && isAllReleased());
#pragma omp target data map(tofrom : global[0 : kLength]) use_device_addr(global[0 : kLength])
  CHECK_TRUE(isPresent(values));
  CHECK_TRUE(isAllReleased());

  double *&reference = row;
#pragma omp target data map(tofrom : reference[0 : kLength]) use_device_ptr(reference)
  storeOnDevice(reference, 3);
  CHECK_TRUE(values[1] == 3 && isAllReleased());

  Pair pairs[2] = {{values, 0}, {values, 0}};
  globalPairs = pairs;
#pragma omp target data map(tofrom : globalPairs[0 : 2]) use_device_ptr(globalPairs)
  storeOnDevice(&globalPairs->second - 1, 4);
  CHECK_TRUE(pairs[0].second == 4 && !isPresent(pairs) && isAllReleased());

  buffer.mapInsideRegion();
  CHECK_TRUE(isPresent(values));
#pragma omp target exit data map(release : values)
  CHECK_TRUE(isAllReleased());
}

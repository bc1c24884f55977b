// Inside a target region omp_get_device_num returns the number of the device that
// runs it, and each device has its own copy of a declare target variable.
//
// RUN: %compile %with-cpu && %run %t

#include "check.h"

int visits;
#pragma omp declare target enter(visits)

int main(void) {
  int devices = omp_get_num_devices();
  CHECK(devices > 0, "no device");
  for (int r = 1; r <= 2; r++)
    for (int d = 0; d < devices; d++) {
      int number = -9, count = 0, onHost = 1;
#pragma omp target device(d) map(from : number, count, onHost)
      {
        onHost = omp_is_initial_device();
        number = omp_get_device_num();
        count = ++visits;
      }
      CHECK(!onHost && count == r, "device %d: onHost is %d, count is %d", d, onHost, count);
      CHECK(number == d, "device %d calls itself %d", d, number);
    }
  CHECK(omp_get_device_num() == devices, "the host has the wrong number");
}

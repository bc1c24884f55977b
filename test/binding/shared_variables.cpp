// What the program and a library both define, and the host has once, a device has once too: each
// module's kernels see the other's writes, and every kind of copy reaches both.
//
// UNSUPPORTED: kit
// REASON: the program names its library by a path that another machine does not have.
// RUN: %compile-library %with-cpu
// RUN: %compile %with-cpu -rdynamic && %run %t %t.so
// RUN: %compile %with-cpu -Wl,--no-as-needed %t.so && %run %t %t.so

#include "check.h"

#include <dlfcn.h>
#include <initializer_list>
#include <thread>

enum { kLength = 100000, kRounds = 200 };

#pragma omp begin declare target
inline int scale = 1;
inline int table[kLength];
inline int *cursor;
template <typename T> struct Tally {
  static inline T count = 10;
};
inline int nextTicket() {
  static int last = 20;
  return ++last;
}
#pragma omp end declare target

template <typename T> T scaled(T value) {
#pragma omp target map(tofrom : value)
  value *= scale;
  return value;
}

struct Link {
  int *target;
};

// Each module has kernels of its own for these.
struct Kernels {
  int (*addToScale)(int amount);
  int (*addToTable)(int index, int amount);
  int (*addToBoth)(int *alias);
  int (*count)();
  int (*ticket)();
  int (*follow)();
  int (*followLink)(Link *link);
  int (*sharedInstance)(int value);
};

#define ON_DEVICE(statement)                                                                       \
  int result = 0;                                                                                  \
  _Pragma("omp target map(from : result)") statement;                                              \
  return result

// Regions are named after their functions, and those of one name are one region.
#ifdef LIBRARY
inline namespace ofLibrary {
#else
inline namespace ofProgram {
#endif
int addToScale(int amount) { ON_DEVICE(result = __atomic_add_fetch(&scale, amount, 0)); }
int addToTable(int index, int amount) { ON_DEVICE(result = table[index] += amount); }
int addToBoth(int *alias) { ON_DEVICE(result = (*alias += 1, scale += 1)); }
int count() { ON_DEVICE(result = ++Tally<int>::count); }
int ticket() { ON_DEVICE(result = nextTicket()); }
int follow() { ON_DEVICE(result = *cursor); }
int followLink(Link *link) { ON_DEVICE(result = *link->target); }
const Kernels kOwn{addToScale, addToTable, addToBoth,  count,
                   ticket,     follow,     followLink, scaled<int>};
}

#ifdef LIBRARY
extern "C" const Kernels *libraryKernels() { return &kOwn; }
#else
namespace {

void checkCopies(const Kernels &one, const Kernels &other, int device) {
  scale = 7;
#pragma omp target update to(scale)
  CHECK_TRUE(one.addToScale(1) == 8 && other.addToScale(1) == 9 && one.sharedInstance(2) == 18);
  CHECK_EQ(other.addToBoth(&scale), 11);
#pragma omp target update from(scale)
  CHECK_EQ(scale, 11);
  // An update overwrites what a kernel has changed, also with the value that it had before.
  other.addToScale(5);
#pragma omp target update to(scale)
  CHECK_TRUE(one.addToScale(0) == 11 && other.addToScale(3) == 14);
#pragma omp target data map(always, from : scale)
  CHECK_EQ(scale, 11);
  CHECK_EQ(scale, 14);
  scale = 30;
#pragma omp target enter data map(always, to : scale)
  CHECK_EQ(other.addToScale(1), 31);

  int host = omp_get_initial_device(), value = 0;
  void *mapped = omp_get_mapped_ptr(&scale, device);
  CHECK_EQ(omp_target_memcpy(&value, mapped, sizeof value, 0, 0, host, device), 0);
  CHECK_EQ(value++, 31);
  CHECK_EQ(omp_target_memcpy(mapped, &value, sizeof value, 0, 0, device, host), 0);
  CHECK_TRUE(other.addToScale(0) == 32 && one.addToScale(0) == 32);

  // A section leaves the rest as the kernels have made it.
  int last = one.addToTable(kLength - 1, 4);
  table[5] = 50;
#pragma omp target update to(table[5 : 1])
  CHECK_TRUE(other.addToTable(5, 1) == 51 && other.addToTable(kLength - 1, 1) == last + 1);
#pragma omp target update from(table)
  CHECK_TRUE(table[5] == 51 && table[kLength - 1] == last + 1);

  int target = 60 + device;
  cursor = &target;
#pragma omp target data map(to : cursor[0 : 1])
  CHECK_TRUE(one.follow() == target && other.follow() == target);

  // What one kernel writes by name, the next reads through an attached pointer.
  Link link{table};
#pragma omp target data map(to : link, link.target[0 : 1])
  for (const Kernels *kernels : {&one, &other}) {
    int written = kernels->addToTable(0, 1);
    CHECK_EQ(kernels->followLink(&link), written);
  }
}

} // namespace

int main(int argc, char **argv) {
  CHECK_EQ(argc, 2);
  CHECK_EQ(kOwn.addToScale(2), 3);
  CHECK_EQ(kOwn.ticket(), 21);
  REQUIRE_DEVICE();
  void *handle = dlopen(argv[1], RTLD_NOW);
  CHECK(handle, "%s", dlerror());
  const Kernels &library =
      *reinterpret_cast<const Kernels *(*)()>(dlsym(handle, "libraryKernels"))();
  CHECK_EQ(library.addToScale(0), 3);
  CHECK_TRUE(library.ticket() == 22 && kOwn.ticket() == 23);

  for (int device = 1; device >= 0; device--) {
    omp_set_default_device(device);
    CHECK_TRUE(library.count() == 11 && kOwn.count() == 12 && library.count() == 13);
    checkCopies(kOwn, library, device);
    checkCopies(library, kOwn, device);
  }

  int before = kOwn.addToScale(0);
  auto addMany = [](const Kernels *kernels) {
    for (int round = 0; round < kRounds; round++)
      kernels->addToScale(1);
  };
  std::thread first(addMany, &library), second(addMany, &library);
  addMany(&kOwn);
  first.join();
  second.join();
  CHECK_EQ(library.addToScale(1), before + 3 * kRounds + 1);
  dlclose(handle);
  CHECK_TRUE(kOwn.addToScale(0) == before + 3 * kRounds + 1 && kOwn.count() == 14);
}
#endif

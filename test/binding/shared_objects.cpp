// A shared variable lives from its first library's constructors until its last library is closed,
// whichever order they are closed in, and starts anew after that. A CPU device constructs it once.
//
// UNSUPPORTED: amdgpu && clang-22
// REASON: clang 22 makes bitcode for an inline object's constructor that it cannot link for AMD.
//
// GPUs have no __cxa_guard_acquire.
// RUN: %cc -DLIBRARY=a -fno-threadsafe-statics -shared -fPIC %s -o %t.a.so
// RUN: %cc -DLIBRARY=b -fno-threadsafe-statics -shared -fPIC %s -o %t.b.so
// RUN: %cc -DLIBRARY=c -fno-threadsafe-statics -shared -fPIC %s -o %t.c.so
// RUN: %compile && %run %t %t.a.so %t.b.so %t.c.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
#pragma omp begin declare target
inline int constructions = 0;
inline int members = 0;
struct Store {
  int *self;
  int total = 100;
  Store() : self(&total) { ++constructions; }
  ~Store() { total = -1; }
};
inline Store store;
static int place = ++members;
#pragma omp end declare target

// The namespace gives each library regions of its own.
namespace LIBRARY {
int add(int amount) {
  int total = 0;
#pragma omp target map(from : total)
  total = store.total += amount;
  return total;
}

void checkConstructors(int expectedPlace) {
  int values[3] = {};
#pragma omp target map(from : values)
  {
    values[0] = constructions;
    values[1] = place;
    values[2] = *store.self == store.total;
  }
  CHECK_TRUE(values[0] == 1 && values[2]);
  // A GPU image's constructors run before it can be given the common values.
  CHECK_EQ(values[1], TEST_ON_GPU ? 1 : expectedPlace);
}
} // namespace LIBRARY

extern "C" int add(int amount) { return LIBRARY::add(amount); }
extern "C" void checkConstructors(int place) { LIBRARY::checkConstructors(place); }
#else
namespace {

void *openAs(int place, const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  CHECK(library, "%s", dlerror());
  reinterpret_cast<void (*)(int)>(dlsym(library, "checkConstructors"))(place);
  return library;
}

int add(void *library, int amount) {
  return reinterpret_cast<int (*)(int)>(dlsym(library, "add"))(amount);
}

} // namespace

int main(int argc, char **argv) {
  CHECK_EQ(argc, 4);
  REQUIRE_DEVICE();
  for (int round = 0; round < 2; round++) {
    void *a = openAs(1, argv[1]);
    CHECK_EQ(add(a, 1), 101);
    void *b = openAs(2, argv[2]);
    CHECK_EQ(add(b, 1), 102);
    dlclose(b);
    CHECK_EQ(add(a, 1), 103);
    b = openAs(3, argv[2]);
    void *c = openAs(4, argv[3]);
    dlclose(a);
    CHECK_TRUE(add(b, 1) == 104 && add(c, 1) == 105);
    dlclose(c);
    CHECK_EQ(add(b, 1), 106);
    dlclose(b);
  }
}
#endif

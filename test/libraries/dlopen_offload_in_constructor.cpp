// A library's static object can offload from its constructor, which runs inside
// dlopen, and from its destructor, which runs inside dlclose.
//
// RUN: %compile-library
// RUN: %compile
// RUN: %run %t %t.so

#include "check.h"

#include <dlfcn.h>

#ifdef LIBRARY
namespace {
struct Resident {
  int *data = static_cast<int *>(calloc(8, sizeof(int)));
  int *report = nullptr;
  Resident() {
    int *p = data;
#pragma omp target enter data map(alloc : p[0 : 8])
#pragma omp target
    p[0] = omp_is_initial_device() ? -100 : 30;
  }
  ~Resident() {
    int *p = data;
#pragma omp target
    p[0] += omp_is_initial_device() ? -100 : 3;
#pragma omp target exit data map(from : p[0 : 8])
    *report = p[0];
    free(p);
  }
} resident;
} // namespace

extern "C" void libReportTo(int *where) { resident.report = where; }
#else

int main(int argc, char **argv) {
  CHECK(argc > 1, "needs a library path");
  for (int r = 0; r < 3; r++) {
    int result = 0;
    void *lib = dlopen(argv[1], RTLD_NOW);
    CHECK(lib, "%s", dlerror());
    reinterpret_cast<void (*)(int *)>(dlsym(lib, "libReportTo"))(&result);
    dlclose(lib);
    CHECK(result == 33, "load %d: the destructor reported %d", r, result);
    REQUIRE_DEVICE();
  }
}
#endif

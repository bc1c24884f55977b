// Loading, running and closing a library 100 times does not pile up memory,
// address-space regions or file descriptors.
//
// UNSUPPORTED: thread-sanitizer || checking
// REASON: That sanitizer's shadow mappings would be counted as ours. The checker uses memory of its own.
//
// RUN: %compile-library
// RUN: %compile
// RUN: %run %t %t.so

#include "check.h"

#include <dirent.h>
#include <dlfcn.h>
#include <unistd.h>

#ifdef LIBRARY
char libScratch[2 << 20];
#pragma omp declare target enter(libScratch)

int libRun(void) {
  int onHost = 1;
#pragma omp target map(from : onHost)
  {
    onHost = omp_is_initial_device();
    for (unsigned i = 0; i < sizeof libScratch; i += 4096)
      libScratch[i] = 1;
  }
  return onHost;
}
#else

struct Usage {
  long mib, regions, files;
};

static struct Usage usage(void) {
  struct Usage u = {0, 0, 0};
  FILE *f = fopen("/proc/self/statm", "r");
  CHECK(f && fscanf(f, "%*d %ld", &u.mib) == 1, "cannot read statm");
  fclose(f);
  u.mib = u.mib * sysconf(_SC_PAGESIZE) >> 20;
  f = fopen("/proc/self/maps", "r");
  for (int c; (c = getc(f)) != EOF;)
    u.regions += c == '\n';
  fclose(f);
  DIR *dir = opendir("/proc/self/fd");
  while (readdir(dir))
    u.files++;
  closedir(dir);
  return u;
}

static void cycle(const char *path, int times) {
  while (times--) {
    void *lib = dlopen(path, RTLD_NOW);
    CHECK(lib, "%s", dlerror());
    CHECK(((int (*)(void))dlsym(lib, "libRun"))() == 0, "the library ran on the host");
    dlclose(lib);
  }
}

int main(int argc, char **argv) {
  CHECK(argc > 1, "needs a library path");
  REQUIRE_DEVICE();
  cycle(argv[1], TEST_ON_GPU ? 70 : 5); // A fake driver holds on to the last 64 freed blocks.
  struct Usage a = usage();
  cycle(argv[1], 100);
  struct Usage b = usage();
  CHECK(b.mib - a.mib < 32 && b.regions - a.regions < 50 && b.files - a.files < 10,
        "grew by %ld MiB, %ld regions, %ld descriptors", b.mib - a.mib, b.regions - a.regions,
        b.files - a.files);
}
#endif

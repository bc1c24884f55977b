// The cost of starting a process and of loading a library.
#include "bench.h"

#include <dlfcn.h>
#include <filesystem>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace bench;

static void runToEnd(char *program, const char *argument = nullptr) {
  char *arguments[] = {program, const_cast<char *>(argument), nullptr};
  pid_t child;
  int status = -1;
  CHECK_EQ(posix_spawn(&child, program, nullptr, nullptr, arguments, environ), 0);
  waitpid(child, &status, 0);
  CHECK_EQ(status, 0);
}

// files[0] is one_kernel.c, and files[1] the same program on libomp alone.
static void start(long) {
  measure(1, [] { runToEnd(files[0]); });
  measureFloor(1, [] { runToEnd(files[1]); });
}

static void resident(long) {
  runToEnd(files[0], "value");
  runToEnd(files[1], "floor");
}

// From dlopen to the end of the library's first kernel. Only a first load can be timed, since
// LLVM's runtime gives wrong results after a library is closed and opened again.
static void library(long kernels) {
  double begin = nowNs();
  void *handle = dlopen(files[0], RTLD_NOW);
  CHECK(handle, "%s", dlerror());
  auto first = reinterpret_cast<int (*)()>(dlsym(handle, "runFirstKernel"));
  CHECK_EQ(first(), 1);
  report((nowNs() - begin) / double(kernels));
  CHECK_EQ(reinterpret_cast<int (*)()>(dlsym(handle, "runAllKernels"))(), kernels);
}

// Each is a copy of files[0], a library with one kernel, which is run as soon as it is loaded.
static void libraries(long count) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / ("ferry-bench-" + std::to_string(getpid()));
  fs::create_directory(folder);
  for (long i = 0; i < count; i++)
    fs::copy_file(files[0], folder / std::to_string(i));
  double begin = nowNs();
  for (long i = 0; i < count; i++) {
    void *handle = dlopen((folder / std::to_string(i)).c_str(), RTLD_NOW);
    CHECK(handle, "%s", dlerror());
    CHECK_EQ(reinterpret_cast<int (*)()>(dlsym(handle, "runFirstKernel"))(), 1);
  }
  report((nowNs() - begin) / double(count));
  fs::remove_all(folder);
}

// A kernel touches one page of each block.
static void sparse(long blocks) {
  constexpr long kBytes = 4 << 20;
  for (long i = 0; i < blocks; i++) {
    char *block = static_cast<char *>(omp_target_alloc(kBytes, omp_get_default_device()));
#pragma omp target is_device_ptr(block)
    block[kBytes / 2] = 1;
  }
  report(double(residentBytes()));
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  return run(argc, argv,
             {{"start", start},
              {"resident", resident},
              {"library", library},
              {"libraries", libraries},
              {"sparse", sparse}});
}

// Without link-time optimisation, clang 22 leaves the RPC client in an image that never calls the
// host. Only an image that can reach the client gets a server, with its thread and its mailboxes.
//
// REQUIRES: cuda && fake-gpu && clang-22 && ferry
// REASON: It needs an image of clang 22, on a driver that starts no threads.
//
// DEFINE: %{servers} = env FAKE_DRIVER_MODE=idle %run %t
// RUN: %cc-cuda-only %s -o %t && grep -q __llvm_rpc_client %t && %{servers} 0
// RUN: %cc-cuda-only %s -o %t -DCALLS && %{servers} 1
//
// These reach their variables through a table.
// DEFINE: %{older} = -Xopenmp-target=nvptx64-nvidia-cuda -march=sm_80
// RUN: %cc-cuda-only %s -o %t %{older} && env FAKE_DRIVER_ARCH=sm_80 %{servers} 0
// RUN: %cc-cuda-only %s -o %t %{older} -DCALLS && env FAKE_DRIVER_ARCH=sm_80 %{servers} 1
#include "check.h"

#include <dirent.h>

#pragma omp begin declare target
unsigned long long __llvm_omp_host_call(void *function, void *data, size_t size);
int cell;
#pragma omp end declare target

static int countThreads(void) {
  int count = 0;
  DIR *folder = opendir("/proc/self/task");
  while (readdir(folder))
    count++;
  closedir(folder);
  return count;
}

int main(int count, char **arguments) {
  CHECK_EQ(count, 2);
  int before = countThreads();
#pragma omp target
  {
    cell++;
#if defined(CALLS) && defined(__NVPTX__)
    __llvm_omp_host_call(NULL, &cell, sizeof cell);
#endif
  }
  CHECK_EQ(countThreads() - before, arguments[1][0] - '0');
}

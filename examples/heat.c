// Heat spreading along a rod: the data stays on the device, and each time step is one short region.
// This is plain OpenMP; the last line only shows which runtime ran it.
//
//   clang-22 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu heat.c -o heat
//   LD_LIBRARY_PATH=build/lib ./heat
//
// For an AMD GPU, add -D_GNU_SOURCE: clang includes headers of its own before this line.
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void step(double *next, const double *now, int n) {
#pragma omp target teams distribute parallel for map(to : now[0 : n]) map(from : next[0 : n])
  for (int i = 0; i < n; i++) {
    double left = now[i > 0 ? i - 1 : i], right = now[i < n - 1 ? i + 1 : i];
    next[i] = now[i] + 0.25 * (left - 2 * now[i] + right);
  }
}

static const char *runtimeFile(void) {
  Dl_info info;
  return dladdr(dlsym(RTLD_DEFAULT, "__tgt_register_lib"), &info) ? info.dli_fname : "the host";
}

int main(void) {
  const int n = 1000, steps = 20000;
  double *rod = calloc(n, sizeof *rod), *scratch = calloc(n, sizeof *scratch);
  rod[n / 2] = 1000;

  double start = omp_get_wtime();
#pragma omp target data map(tofrom : rod[0 : n]) map(alloc : scratch[0 : n])
  for (int done = 0; done < steps; done += 2) {
    step(scratch, rod, n);
    step(rod, scratch, n);
  }
  double seconds = omp_get_wtime() - start;

  double total = 0;
  for (int i = 0; i < n; i++)
    total += rod[i];
  printf("After %d steps the middle has cooled from 1000 to %.3f; the total heat is %.3f.\n", steps,
         rod[n / 2], total);
  printf("%.2f us per step on device %d of %d, through %s\n", 1e6 * seconds / steps,
         omp_get_default_device(), omp_get_num_devices(), runtimeFile());
  free(rod);
  free(scratch);
}

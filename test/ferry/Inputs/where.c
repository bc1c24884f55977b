// Offloads once for each unit of its rank, says which runtime it has, and ends as it is told.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  int onHost = 1;
  for (int step = 0; step <= (rank ? strtol(rank, NULL, 10) : 0); step++) {
#pragma omp target map(from : onHost)
    onHost = omp_is_initial_device();
  }
  Dl_info runtime;
  dladdr(dlsym(RTLD_DEFAULT, "__tgt_register_lib"), &runtime);
  printf("%d devices, on the %s, through %s\n", omp_get_num_devices(), onHost ? "host" : "device",
         runtime.dli_fname);
  for (int index = 1; index < count; index++)
    printf("<%s>\n", words[index]);
  fflush(stdout);
  if (!strcmp(words[count - 1], "signal"))
    raise(SIGUSR1);
  return count - 1;
}

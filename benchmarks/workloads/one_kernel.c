// The smallest offloading program. Given a label, it prints that and its peak resident bytes.
#include "check.h"

int main(int argc, char **argv) {
#ifdef NO_OFFLOAD
  CHECK_TRUE(omp_get_max_threads() > 0);
#else
  REQUIRE_DEVICE();
#endif
  if (argc < 2)
    return 0;
  FILE *status = fopen("/proc/self/status", "r");
  long kib = 0;
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (sscanf(line, "VmHWM: %ld", &kib) == 1)
      break;
  CHECK(kib > 0, "cannot read the resident size");
  printf("%s %ld\n", argv[1], kib * 1024);
}

// Linked into every test program. LLVM's runtime is installed under the same names as ours, so a
// wrong search path would test LLVM instead. This stops the program unless each offload runtime in
// the process comes from the folder in TEST_RUNTIME_DIR.
#define _GNU_SOURCE
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int checkObject(struct dl_phdr_info *object, size_t size, void *expectedFolder) {
  (void)size;
  const char *name = object->dlpi_name;
  if (!strstr(name, "/libomptarget.so") && !strstr(name, "/libLLVMOffload.so"))
    return 0;
  char folder[PATH_MAX];
  if (realpath(name, folder)) {
    *strrchr(folder, '/') = '\0';
    if (strcmp(folder, expectedFolder) == 0)
      return 0;
  }
  fprintf(stderr, "FAIL: loaded %s, not the runtime in %s\n", name, (char *)expectedFolder);
  _Exit(1);
}

__attribute__((constructor)) static void checkRuntime(void) {
  char *expectedFolder = getenv("TEST_RUNTIME_DIR");
  if (expectedFolder)
    dl_iterate_phdr(checkObject, expectedFolder);
}

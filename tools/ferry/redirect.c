// An auditing library (rtld-audit(7)) that makes the dynamic loader take Ferry's libraries, which
// lie beside it, whatever a program's RPATH says. Unlike LD_PRELOAD it serves every compiler's
// library name, and puts nothing into the shells and launchers that stand between.
// The loader calls it under its own lock.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char ours[PATH_MAX];
static bool hasRedirected;

static bool startsWith(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool findOurs(const char *file, struct stat *status) {
  Dl_info self;
  if (!dladdr(ours, &self))
    return false;
  int folderLength = (int)(basename(self.dli_fname) - self.dli_fname);
  snprintf(ours, sizeof ours, "%.*s%s", folderLength, self.dli_fname, file);
  return stat(ours, status) == 0;
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage) {
  (void)cookie;
  const char *file = basename(name);
  bool isRuntime = startsWith(file, "libomptarget.so");
  if (!isRuntime && !startsWith(file, "libLLVMOffload.so"))
    return (char *)name;
  struct stat wanted, candidate;
  if (!findOurs(file, &wanted)) {
    if (stage == LA_SER_ORIG)
      dprintf(STDERR_FILENO,
              "ferry: warning: the program does not run on Ferry, which has no %s%s; build it with "
              "LLVM's clang 19 to 23 or flang 22\n",
              file,
              strstr(file, "git") ? ", the runtime of AMD's amdclang and amdflang or of a "
                                    "development version of LLVM"
                                  : "");
    return (char *)name;
  }
  if (stage != LA_SER_ORIG) {
    bool isOurs = stat(name, &candidate) == 0 && candidate.st_dev == wanted.st_dev &&
                  candidate.st_ino == wanted.st_ino;
    return isOurs ? (char *)name : nullptr;
  }
  // The loader forgets the name that was asked for if it is sent to a file that it has loaded
  // already, and then fails its version check. So a second name is left to LD_LIBRARY_PATH.
  if (isRuntime && hasRedirected && file == name)
    return (char *)name;
  hasRedirected |= isRuntime;
  return ours;
}

// Once a program has exited, no file that the runtime made to load its device image
// is left behind.
//
// RUN: %compile-and-run

#include "check.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int marker = 1;
#pragma omp declare target enter(marker)

// Prints the name of the file, if any, that backs the device copy of marker.
static void nameBackingFile(void) {
  REQUIRE_DEVICE();
  uintptr_t at = (uintptr_t)omp_get_mapped_ptr(&marker, omp_get_default_device()), low, high;
  char line[1024];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (maps && fgets(line, sizeof line, maps))
    if (sscanf(line, "%lx-%lx", &low, &high) == 2 && low <= at && at < high && strchr(line, '/'))
      fputs(strchr(line, '/'), stdout);
}

int main(int argc, char **argv) {
  if (argc > 2) {
    nameBackingFile();
    return 0;
  }
  int ends[2], status;
  CHECK(!pipe(ends), "no pipe");
  pid_t child = fork();
  if (!child) {
    dup2(ends[1], 1);
    execl("/proc/self/exe", argv[0], "child", "run", (char *)NULL);
    _Exit(1);
  }
  close(ends[1]);
  waitpid(child, &status, 0);
  char name[1024] = "", self[1024] = "";
  CHECK(read(ends[0], name, sizeof name - 1) >= 0 && status == 0, "the child failed: %s", name);
  name[strcspn(name, "\n")] = 0;
  CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0, "cannot find this program");
  struct stat info;
  CHECK(!strcmp(name, self) || stat(name, &info) || !S_ISREG(info.st_mode), "%s was left behind",
        name);
}

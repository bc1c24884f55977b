// A forked child can close a library, although a thread of the parent, which the child does not
// have, was copying the library's variable at the time.
//
// UNSUPPORTED: sanitizer
// REASON: The sanitizers' own locks do not survive a fork among threads.
//
// RUN: %compile-library
// RUN: %compile && %run %t %t.so

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LIBRARY
// Large, so that the thread spends nearly all of its time inside the copy.
char table[1 << 20];
#pragma omp declare target enter(table)

void sendTable(void) {
#pragma omp target update to(table)
}
#else
static atomic_int sent, isDone;

static void *keepSending(void *sendTable) {
  for (; !isDone; sent++)
    ((void (*)(void))sendTable)();
  return NULL;
}

int main(int argc, char **argv) {
  REQUIRE_DEVICE();
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  CHECK(library, "%s", dlerror());
  pthread_t sender;
  CHECK_EQ(pthread_create(&sender, NULL, keepSending, dlsym(library, "sendTable")), 0);
  for (int round = 0; round < 10; round++) {
    for (int before = sent; sent == before;)
      usleep(100);
    pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(dlclose(library) != 0 || dlopen(argv[argc - 1], RTLD_NOW | RTLD_NOLOAD));
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK_EQ(status, 0);
  }
  isDone = 1;
  pthread_join(sender, NULL);
}
#endif

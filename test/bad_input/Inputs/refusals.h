// Checks of what a call prints, and of whether it ends the process.
#pragma once

#include "check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int realStderr, capture;

static inline void startCapture(void) {
  realStderr = dup(2);
  capture = (int)syscall(SYS_memfd_create, "stderr", 0);
  CHECK_TRUE(capture >= 0 && dup2(capture, 2) == 2);
}

static inline const char *endCapture(void) {
  static char text[4096];
  ssize_t length = pread(capture, text, sizeof text - 1, 0);
  text[length > 0 ? length : 0] = 0;
  dup2(realStderr, 2);
  close(realStderr);
  close(capture);
  return text;
}

// `condition`, which calls the runtime, holds, and the call prints `words`.
#define REFUSED(condition, words)                                                                  \
  do {                                                                                             \
    startCapture();                                                                                \
    int held_ = !!(condition);                                                                     \
    const char *said_ = endCapture();                                                              \
    CHECK(held_ && strstr(said_, words), "%s is %d; it said: %s", #condition, held_, said_);       \
  } while (0)

// The statement prints `words` and aborts. It runs in a child, so on a GPU these checks must come
// before the first use of a device.
#define FATAL(words, ...)                                                                          \
  do {                                                                                             \
    startCapture();                                                                                \
    int status_ = 0;                                                                               \
    pid_t child_ = fork();                                                                         \
    if (child_ == 0) {                                                                             \
      __VA_ARGS__;                                                                                 \
      _Exit(0);                                                                                    \
    }                                                                                              \
    waitpid(child_, &status_, 0);                                                                  \
    const char *said_ = endCapture();                                                              \
    CHECK(WIFSIGNALED(status_) && WTERMSIG(status_) == SIGABRT && strstr(said_, words),            \
          "%s ended with status %#x; it said: %s", #__VA_ARGS__, status_, said_);                  \
  } while (0)

// A copy that ends where a page that cannot be read begins.
static inline void *atPageEnd(const void *bytes, size_t size) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *pages =
      (char *)mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK_TRUE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return memcpy(pages + page - size, bytes, size);
}

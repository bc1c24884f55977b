// Each of Ferry's own calls to malloc fails in turn. The program must end with one message that
// says so, or not notice.
//
// UNSUPPORTED: sanitizer, llvm
// REASON: It replaces malloc, as a sanitizer does, and looks for Ferry's words.
// RUN: %compile -D_GNU_SOURCE && %run %t

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "check.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);

static uintptr_t runtimeBegin, runtimeEnd;
static long callsLeft;
enum { kNeverFailed = 7 };

static int findRuntime(struct dl_phdr_info *module, size_t size, void *unused) {
  if (!strstr(module->dlpi_name, "libomptarget"))
    return 0;
  runtimeBegin = module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; i++)
    if (module->dlpi_phdr[i].p_type == PT_LOAD)
      runtimeEnd = runtimeBegin + module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
  return 1;
}

// Before any library's constructor, so that registration is covered too.
static void arm(int argc, char **argv, char **environment) {
  dl_iterate_phdr(findRuntime, NULL);
  callsLeft = argc > 1 ? atol(argv[1]) : 0;
}
__attribute__((used, section(".preinit_array"))) static void *armFirst = arm;

static int fails(void *caller) {
  if ((uintptr_t)caller < runtimeBegin || (uintptr_t)caller >= runtimeEnd ||
      __atomic_sub_fetch(&callsLeft, 1, __ATOMIC_RELAXED) != 0)
    return 0;
  errno = ENOMEM;
  return 1;
}

#define UNLESS_FAILING(call) (fails(__builtin_return_address(0)) ? NULL : (call))
void *malloc(size_t size) { return UNLESS_FAILING(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return UNLESS_FAILING(__libc_calloc(count, size)); }
void *realloc(void *old, size_t size) { return UNLESS_FAILING(__libc_realloc(old, size)); }
void *aligned_alloc(size_t to, size_t size) { return UNLESS_FAILING(__libc_memalign(to, size)); }

static int offload(void) {
  int values[4] = {1, 2, 3, 4};
  struct {
    int *values, sum;
  } holder = {values, 0};
#pragma omp target data map(holder, holder.values[0 : 4])
  {
#pragma omp target update to(holder.values[0 : 2])
#pragma omp target firstprivate(values)
    holder.sum = holder.values[3] + values[1];
  }
  CHECK_EQ(holder.sum, 6);
  return callsLeft > 0 ? kNeverFailed : 0;
}

// Returns the wait status of a run in which that call fails.
static int runFailing(char *program, long call, char *output, size_t size) {
  int ends[2], status = 0;
  CHECK_EQ(pipe(ends), 0);
  char number[24];
  snprintf(number, sizeof number, "%ld", call);
  pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    execl(program, program, number, NULL);
    _exit(1);
  }
  close(ends[1]);
  FILE *from = fdopen(ends[0], "r");
  output[fread(output, 1, size - 1, from)] = 0;
  fclose(from);
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

int main(int argc, char **argv) {
  if (argc > 1)
    return offload();
  REQUIRE_DEVICE();
  long reported = 0;
  for (long call = 1;; call++) {
    char output[4096];
    int status = runFailing(argv[0], call, output, sizeof output);
    if (WIFEXITED(status) && WEXITSTATUS(status) == kNeverFailed)
      break;
    if (status == 0)
      continue;
    const char *message = strstr(output, "omptarget error: out of host memory");
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && message == output &&
              !strstr(message + 1, "omptarget error"),
          "call %ld gave status %#x and: %s", call, status, output);
    reported++;
  }
  CHECK(reported > 10, "only %ld calls failed", reported);
}

// However the process ends, and whatever it starts, each profile is whole and in a file of its own.
// REQUIRES: host, ferry
// UNSUPPORTED: sanitizer, checking, kit
// REASON: the sanitizers and the checker catch these signals themselves.
// The library is clang 22's, as clang 23 does not accept its file name.
// RUN: %cc-host -DLIBRARY -shared -fPIC %s -o %t.so
// RUN: %compile && rm -rf %t.d && mkdir %t.d && cd %t.d
// DEFINE: %{profile} = %build/bin/ferry profile --json p.json --trace=t.json --
// DEFINE: %{files} = %python %S/Inputs/summarise.py . | FileCheck %s --match-full-lines

// RUN: not --crash %{profile} %t fatal 2>&1 | FileCheck %s --check-prefix=FATAL
// FATAL: omptarget fatal error
// FATAL-NEXT: ferry: profile: endings.c.tmp, {{.*}}, on CPU 0, ended by a fatal error
// FATAL: Total 1
// RUN: not --crash %{profile} %t crash && %{files} --check-prefix=CRASH
// CRASH: p.json: 2 launches, ended by SIGSEGV, ['endings.c']
// CRASH-NEXT: t.json: trace, 1 kernels
// RUN: not --crash %{profile} %t terminated && %{files} --check-prefix=TERM
// TERM: p.json: {{[0-9]+}} launches, ended by SIGTERM, ['endings.c']
// RUN: %{profile} %t handled && %{files} --check-prefix=HANDLED
// HANDLED: p.json: 2 launches, ended by exit, ['endings.c']

// RUN: %{profile} %t %t.so && %{files} --check-prefix=CLOSED
// CLOSED: p.json: 4 launches, ended by exit, ['a"b\\\x1b\ufffd.c', 'endings.c']

// RUN: %{profile} %t children && %{files} --check-prefix=CHILDREN
// CHILDREN: p.json: 1 launches, {{.*}}
// CHILDREN-NEXT: p.pid.json: 1 launches, {{.*}}
// CHILDREN-NEXT: p.pid.json: 3 launches, {{.*}}
// CHILDREN-NEXT: t.json: trace, 1 kernels
// CHILDREN-NEXT: t.pid.json: trace, 1 kernels
// CHILDREN-NEXT: t.pid.json: trace, 3 kernels
// CHILDREN-EMPTY:

// RUN: rm * && %{profile} sh -c '%t handled; %t once' && %{files} --check-prefix=SCRIPT
// SCRIPT: p.json: 2 launches, {{.*}}
// SCRIPT-NEXT: p.pid.json: 1 launches, {{.*}}

// RUN: rm * && %run LIBOMPTARGET_PROFILE=t.json FERRY_PROFILE_TRACE_LIMIT=1K %t many 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LIMIT --implicit-check-not=ferry:
// LIMIT: ferry: warning: the trace '{{.*}}t.json' ends here
// RUN: %{files} --check-prefix=SHORT
// SHORT: t.json: trace, {{[1-9]}} kernels
// RUN: %run FERRY_PROFILE_JSON=absent/p.json %t once 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: ferry: warning: cannot write '{{.*}}absent/p.json': No such file or directory
#ifdef LIBRARY
void work(void) {
#line 1 "a\"b\\\033\377.c"
#pragma omp target
  ;
}
#else
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void launch(int times) {
  while (times-- > 0) {
#pragma omp target
    ;
  }
}

static void ignore(int number) { (void)number; }

static void startChildren(char *self) {
  if (fork() == 0) {
    launch(3);
    exit(0);
  }
  if (fork() == 0)
    exit(0);
  if (fork() == 0)
    execl(self, self, "once", NULL);
  while (wait(NULL) > 0) {
  }
}

int main(int count, char **words) {
  const char *mode = words[count - 1];
  launch(1);
  if (!strcmp(mode, "fatal")) {
#pragma omp target update to(present : count)
  } else if (!strcmp(mode, "crash")) {
#pragma omp target
    *(volatile int *)8 = 1;
  } else if (!strcmp(mode, "terminated")) {
    if (fork() == 0)
      _exit(kill(getppid(), SIGTERM));
    for (;;)
      launch(1);
  } else if (!strcmp(mode, "handled")) {
    signal(SIGTERM, ignore);
    raise(SIGTERM);
    launch(1);
  } else if (!strcmp(mode, "children")) {
    startChildren(words[0]);
  } else if (!strcmp(mode, "many")) {
    launch(100);
  }
  for (int round = 0; round < 3 && strchr(mode, '/'); round++) {
    void *library = dlopen(mode, RTLD_NOW);
    ((void (*)(void))dlsym(library, "work"))();
    dlclose(library);
  }
  return chdir("/");
}
#endif

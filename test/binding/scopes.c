// A kernel's call binds as its library's host code does, under each of dlopen's modes. It gets the
// device's version of the function that the host would call, or the host's if there is none.
//
// REQUIRES: host
// REASON: GPU images cannot refer to each other.
//
// DEFINE: %{library} = -shared -fPIC %s
// DEFINE: %{user} = %cc -DUSER %{library} -Xoffload-linker -z -Xoffload-linker undefs
// RUN: %cc -DANSWER=1 %{library} -o %t.1.so && %cc -DANSWER=2 %{library} -o %t.2.so
// RUN: %cc-plain -DANSWER=3 %{library} -o %t.3.so
// RUN: %cc-plain -shared -Wl,--no-as-needed %t.3.so -o %t.above3.so
// RUN: %{user} -o %t.loose.so && %{user} %t.2.so -o %t.needs2.so
// RUN: %{user} -Wl,--no-as-needed %t.above3.so -o %t.needs3.so
// RUN: %cc-plain -shared -Wl,--no-as-needed %t.loose.so %t.2.so -o %t.siblings.so
// RUN: %compile
//
// An unrelated local library captures nothing, and a global one does, unless it came too late:
// RUN: %run %t 102 ln:%t.1.so ln:%t.needs2.so && %run %t 102 ll:%t.1.so ll:%t.needs2.so
// RUN: %run %t 101 gn:%t.1.so ln:%t.needs2.so && %run %t 101 gl:%t.1.so ll:%t.needs2.so
// RUN: %run %t 102 ln:%t.needs2.so gn:%t.1.so
// RTLD_DEEPBIND:
// RUN: %if !sanitizer %{ %run %t 102 gn:%t.1.so dn:%t.needs2.so %}
// RUN: %if !sanitizer %{ %run %t 102 gn:%t.1.so dl:%t.needs2.so %}
// A plain library that only a local one needs, by way of another:
// RUN: %run %t 3 ln:%t.1.so ln:%t.needs3.so && %run %t 3 ll:%t.1.so ll:%t.needs3.so
// A library that the user does not name, but that was opened with it:
// RUN: %run %t 102 ln:%t.1.so ll:%t.siblings.so
// A definer that is opened after its user's image has been loaded:
// RUN: %run %t 101 ll:%t.loose.so gl:%t.1.so && %run %t 3 ll:%t.loose.so gl:%t.3.so

#if defined ANSWER
#ifdef _OPENMP
#include <omp.h>
#pragma omp begin declare target
int answer(void) { return ANSWER + (omp_is_initial_device() ? 0 : 100); }
#pragma omp end declare target
#else
int answer(void) { return ANSWER; }
#endif

#elif defined USER
#pragma omp begin declare target
int answer(void);
#pragma omp end declare target

int askHost(void) { return answer(); }
int askDevice(int device) {
  int result = 0;
#pragma omp target device(device) map(from : result)
  result = answer();
  return result;
}

#else
#include "check.h"

#include <dlfcn.h>

// Each library is given as: local, global or deep; now or lazy; a colon; its path.
int main(int argc, char **argv) {
  void *user = NULL;
  for (int i = 2; i < argc; i++) {
    const char *how = argv[i];
    void *library = dlopen(how + 3, (how[0] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL) |
                                        (how[0] == 'd' ? RTLD_DEEPBIND : 0) |
                                        (how[1] == 'n' ? RTLD_NOW : RTLD_LAZY));
    CHECK(library, "%s", dlerror());
    if (dlsym(library, "askDevice"))
      user = library;
    REQUIRE_DEVICE(); // Device 0 loads each image at once, and the others all at the end.
  }
  int expected = (int)strtol(argv[1], NULL, 10);
  for (int device = 0; device < 2; device++)
    CHECK_EQ(((int (*)(int))dlsym(user, "askDevice"))(device), expected);
  CHECK_EQ(((int (*)(void))dlsym(user, "askHost"))(), expected % 100);
}
#endif

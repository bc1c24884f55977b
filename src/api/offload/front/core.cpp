#include "api/offload/front/core.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

namespace ferry::front {
namespace {

constexpr char kCoreName[] = "libomptarget.so.22.1";
char whyMissing[2 * PATH_MAX];

void *openCore() {
  Dl_info self;
  char path[PATH_MAX + sizeof kCoreName];
  // The real path, so that a link to a front from another folder works.
  if (!dladdr(&core, &self) || !realpath(self.dli_fname, path))
    return nullptr;
  memcpy(strrchr(path, '/') + 1, kCoreName, sizeof kCoreName);
  return dlopen(path, RTLD_LAZY);
}

bool bindCore(void *library) {
  Core found;
#define OL_LIFETIME_FUNCTION(name)                                                                 \
  found.name = reinterpret_cast<decltype(found.name)>(dlsym(library, "ferry_" #name));             \
  if (!found.name)                                                                                 \
    return false;
#define OL_FUNCTION(name, parameters, arguments) OL_LIFETIME_FUNCTION(name)
#include "ferry/OffloadFunctions.def"
  core = found;
  return true;
}

[[gnu::constructor]] void loadCore() {
  void *library = openCore();
  if (library && bindCore(library))
    return;
  const char *reason = dlerror();
  snprintf(whyMissing, sizeof whyMissing,
           "Ferry's %s must be in the same folder as its ol* library: %s", kCoreName,
           reason ? reason : "that folder was not found");
}

} // namespace

Core core;
const ol_error_struct_t kCoreIsMissing{OL_ERRC_BACKEND_FAILURE, whyMissing};

} // namespace ferry::front

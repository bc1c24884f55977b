#include "platform/libomp.h"

#include "platform/lifetime.h"
#include "platform/module.h"
#include "platform/module_symbols.h"

#include <dlfcn.h>

namespace ferry::libomp {
namespace {

constinit std::atomic<bool> hasBound{false};

bool exports(const link_map *module, llvm::StringRef name) {
  return module && ModuleSymbols(*module).findExport(name);
}

/// Tools wrap many of libomp's functions, but not this one.
bool isLibomp(const link_map *module) { return exports(module, "__kmpc_get_target_offload"); }

/// For a libomp that was not in Ferry's scope when that was loaded. It stays loaded for good.
const link_map *openLibomp() {
  std::string loaded;
  forEachModule([&](const link_map &module, llvm::StringRef path) {
    if (loaded.empty() && isLibomp(&module))
      loaded = path;
  });
  for (const char *name : {loaded.c_str(), kFileNames[0], kFileNames[1]})
    if (void *handle = *name ? dlopen(name, RTLD_LAZY | RTLD_NODELETE) : nullptr) {
      if (isLibomp(&linkMapOfHandle(handle)))
        return &linkMapOfHandle(handle);
    }
  dlerror(); // The program must not take a failure here for one of its own.
  return nullptr;
}

} // namespace

bool isBound() { return hasBound.load(std::memory_order_acquire); }

Error bind() {
  if (isBound()) [[likely]]
    return Error::success();
  const link_map *module = linkMapOf(reinterpret_cast<void *>(offloadPolicy));
  if (!isLibomp(module))
    module = openLibomp();
  if (!module)
    return makeError(
        {ErrorCode::NotFound,
         "OpenMP's routines need LLVM's libomp, which this program has not loaded, and "
         "neither libomp.so nor libomp.so.5 was found",
         {"link the program with -fopenmp, or add libomp's folder to LD_LIBRARY_PATH"}});
  const ModuleSymbols symbols(*module);
  // The loader also takes the routines of GCC's runtime, if that comes first.
  bindWeakImports([&](llvm::StringRef name, const void *bound) -> void * {
    const link_map *definer = linkMapOf(bound);
    if (bound && (definer == module || !exports(definer, "GOMP_parallel")))
      return nullptr;
    const bool isOpenMp = name.starts_with("omp") || name.contains("kmp");
    auto found = isOpenMp ? symbols.findExport(name) : std::nullopt;
    return found ? found->memory.begin.pointer() : nullptr;
  });
  beforeFinalising(*module, [] { runExitStep(ExitStep::Libomp); });
  hasBound.store(true, std::memory_order_release);
  return Error::success();
}

} // namespace ferry::libomp

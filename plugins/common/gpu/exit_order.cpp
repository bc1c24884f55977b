#include "plugins/common/gpu/exit_order.h"

#include "plugins/common/gpu/gpu_device.h"
#include "support/module_imports.h"

#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>

namespace ferry {
namespace {

/// Whether the loader will finalise Ferry before the driver. It goes in load order, except that a
/// library waits for all that need it.
bool isFinalisedBefore(const link_map &driver) {
  struct Search {
    const link_map &driver;
    bool isBefore = false;
  } search{driver};
  // The callback runs under the lock that keeps the list of modules still.
  auto visit = [](dl_phdr_info *, size_t, void *data) {
    auto &[last, isBefore] = *static_cast<Search *>(data);
    const link_map *ferry = linkMapOf(reinterpret_cast<const void *>(&reserveExitPlace));
    for (const link_map *module = last.l_prev; module; module = module->l_prev)
      isBefore |= module == ferry;
    for (const link_map *module = last.l_next; module; module = module->l_next)
      isBefore &= !needsLibrary(*module, "libomptarget") &&
                  !needsLibrary(*module, "libLLVMOffload") &&
                  !needsLibrary(*module, "libFerryOffload");
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.isBefore;
}

/// It takes no lock, as a forked child runs it too.
template <DeviceKind Kind> class ExitPlace {
public:
  static void reserve(void *library) {
    if (isReserved.exchange(true) ||
        dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&driver)) != 0 ||
        std::atexit(runUnlessLaterWillDo) != 0)
      return;
    redirectImports(*driver, [](llvm::StringRef name) {
      return name == "__cxa_atexit"     ? reinterpret_cast<void *>(&postpone)
             : name == "__cxa_finalize" ? reinterpret_cast<void *>(&finalize)
                                        : nullptr;
    });
  }

  static void runIfPutOff() {
    if (isPutOff)
      run();
  }

private:
  struct Handler {
    void (*function)(void *);
    void *argument;
    Handler *older;
  };

  static int postpone(void (*function)(void *), void *argument, void *library) {
    if (hasRun.load())
      return abi::__cxa_atexit(function, argument, library);
    auto *handler = new Handler{function, argument, newest.load()};
    while (!newest.compare_exchange_weak(handler->older, handler)) {
    }
    return 0;
  }

  /// A place reserved before the program's own start-up is reached only when libraries are
  /// finalised, and the driver's turn may come before ours.
  static void finalize(void *library) {
    run();
    abi::__cxa_finalize(library);
  }

  static void runUnlessLaterWillDo() {
    isPutOff = isFinalisedBefore(*driver);
    if (!isPutOff)
      run();
  }

  static void run() {
    if (hasRun.load())
      return;
    GpuDevice::finishAtExit(Kind);
    hasRun.store(true);
    for (Handler *next = newest.exchange(nullptr); next;) {
      std::unique_ptr<Handler> handler(next);
      handler->function(handler->argument);
      next = handler->older;
    }
  }

  static inline std::atomic<bool> isReserved{false};
  static inline link_map *driver = nullptr;
  static inline bool isPutOff = false;
  static inline std::atomic<bool> hasRun{false};
  static inline std::atomic<Handler *> newest{nullptr};
};

/// Runs after the destructor functions of the program, and of all libraries that need Ferry.
[[gnu::destructor]] void endDriversWithFerry() {
  ExitPlace<DeviceKind::Cuda>::runIfPutOff();
  ExitPlace<DeviceKind::Amdgpu>::runIfPutOff();
}

} // namespace

void reserveExitPlace(void *library, DeviceKind kind) {
  if (kind == DeviceKind::Cuda)
    ExitPlace<DeviceKind::Cuda>::reserve(library);
  else
    ExitPlace<DeviceKind::Amdgpu>::reserve(library);
}

} // namespace ferry

#include "api/start.h"

#include "api/report.h"
#include "mapping/errors.h"
#include "observers/observers.h"
#include "platform/libomp.h"
#include "runtime/device_list.h"
#include "runtime/process.h"
#include "runtime/user_memory.h"
#include "support/settings.h"

#include "llvm/Support/ErrorHandling.h"

#include <cstdlib>
#include <new>
#include <unistd.h>

namespace ferry {
namespace {

/// Bookkeeping cannot go on without memory, and neither can formatting, so the words are fixed.
[[noreturn]] void failForHostMemory() {
  constexpr llvm::StringLiteral kLines =
      "omptarget error: out of host memory: Ferry cannot allocate its own records\n"
      "ferry: note: give the process more memory (see 'ulimit -v' and the job's limit), or keep "
      "fewer mappings at a time\n"
      "omptarget fatal error 1: failure of target construct while offloading is mandatory\n";
  static constinit std::atomic<bool> isReported{false};
  while (isReported.exchange(true))
    pause();
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, kLines.data(), kLines.size());
  std::abort();
}

/// Both handlers belong to Ferry's private copies of the libraries, so the program keeps its own.
void watchHostMemory() {
#ifdef FERRY_PRIVATE_LIBSTDCXX
  std::set_new_handler(failForHostMemory);
#endif
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { failForHostMemory(); });
}

} // namespace

void startRuntime() {
  [[maybe_unused]] static const bool isWatching = (watchHostMemory(), true);
  failIf(libomp::bind(), {}); // It may wait for the loader, so no other thread waits for it.
  [[maybe_unused]] static const bool isStarted = [] {
    installObservers();
    passAllSuffixToHost();
    // Asking libomp for a tool starts libomp, which a program that offloads needs only now.
    DeviceList::beforeUse = announceDevicesToTool;
    watchProcess();
    listUserBlocks = blocksAllocatedForUser;
    return true;
  }();
}

} // namespace ferry

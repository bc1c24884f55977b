#include "runtime/process.h"

#include "platform/host_pause.h"
#include "platform/libomp.h"
#include "platform/lifetime.h"
#include "platform/thread.h"
#include "runtime/caller.h"
#include "runtime/device_list.h"
#include "runtime/user_allocations.h"
#include "support/settings.h"

namespace ferry {
namespace {

constinit std::atomic<bool> isLibompEnding{false};
constinit thread_local std::optional<int> lastDefaultDevice;

void beforeFork() FERRY_DYNAMIC_LOCKING {
  Registry::instance().lockForFork();
  Caller::stopAll();
  userAllocations().lockForFork();
}

void afterFork() FERRY_DYNAMIC_LOCKING {
  userAllocations().unlockAfterFork();
  Caller::resumeAll();
  Registry::instance().unlockAfterFork();
}

void afterForkInChild() {
  DeviceList::forEachKnown([](OffloadDevice &device) {
    if (device.isStarted && !device.driver.properties().isInProcess) {
      device.isLostToFork = true;
      device.version = 0;
    } else {
      device.table.shared().forgetKernels();
    }
  });
  afterFork();
}

} // namespace

int defaultDevice() {
  if (isLibompEnding.load(std::memory_order_relaxed)) [[unlikely]]
    return lastDefaultDevice.value_or(settings().defaultDevice);
  if (!lastDefaultDevice) [[unlikely]] {
    if (llvm::errorToBool(libomp::bind()) || (libomp::taskId() == 0 && libomp::knownThreads() != 0))
      return static_cast<int>(settings().defaultDevice);
    if (!isFirstThread())
      keepLibompThroughPauses();
  }
  return lastDefaultDevice.emplace(libomp::defaultDevice());
}

void emptyEveryCache() {
  Device::emptyAllCaches(/*ofGpus=*/true);
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, true);
  Device::emptyAllCaches(/*ofGpus=*/false);
}

void watchProcess() {
  atFork(ForkStep::Runtime, beforeFork, afterFork, afterForkInChild);
  atExit(ExitStep::Libomp, [] { isLibompEnding = true; });
  beforeHostPause(emptyEveryCache);
}

} // namespace ferry

#include "api/start.h"

#include "observers/observers.h"
#include "observers/ompt/ompt.h"
#include "runtime/device_list.h"
#include "runtime/process.h"

namespace ferry {

void startRuntime() {
  [[maybe_unused]] static const bool isStarted = [] {
    installObservers();
    // Asking libomp for a tool starts libomp, which a program that offloads needs only now.
    DeviceList::beforeUse = ompt::announceDevices;
    watchForFork();
    return true;
  }();
}

} // namespace ferry

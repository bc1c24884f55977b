#include "api/start.h"

#include "observers/observers.h"
#include "runtime/process.h"

namespace ferry {

void startRuntime() {
  [[maybe_unused]] static const bool isStarted = [] {
    installObservers();
    watchForFork();
    return true;
  }();
}

} // namespace ferry

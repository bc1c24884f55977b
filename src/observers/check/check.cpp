#include "observers/check/check.h"

#include "activity/stream.h"
#include "observers/check/checker.h"
#include "support/immortal.h"

#include <unistd.h>

namespace ferry::check {
namespace {

constinit bool isCheckerStarted = false;

void endWithVerdict(int status, void *) {
  // The parent sees only the low byte of the status.
  if (immortal<Checker>().finish() && static_cast<uint8_t>(status) == 0) {
    std::fflush(nullptr);
    _exit(EXIT_FAILURE);
  }
}

/// Destructors of other libraries may still unmap and free. A handler that is registered while
/// they run comes after all of them.
[[gnu::destructor]] void scheduleVerdict() {
  if (isCheckerStarted)
    on_exit(endWithVerdict, nullptr);
}

} // namespace

void start() {
  isCheckerStarted = true;
  activity::subscribe(immortal<Checker>());
  pthread_atfork([] { immortal<Checker>().lockForFork(); },
                 [] { immortal<Checker>().unlockAfterFork(false); },
                 [] { immortal<Checker>().unlockAfterFork(true); });
}

} // namespace ferry::check

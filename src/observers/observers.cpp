#include "observers/observers.h"

#include "activity/stream.h"
#include "observers/check/check.h"
#include "observers/debug_log.h"
#include "observers/info_log.h"
#include "observers/profile/profiler.h"
#include "support/immortal.h"
#include "support/settings.h"

namespace ferry {

void installObservers() {
  if (settings().debug != 0)
    activity::subscribe(immortal<DebugLog>());
  // Before the checker, which passes on the faults that it has explained.
  profile::installProfiler();
  if (settings().check)
    check::start();
  InfoLog::setBits(settings().info);
}

} // namespace ferry

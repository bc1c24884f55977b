#include "observers/observers.h"

#include "activity/stream.h"
#include "observers/check/checker.h"
#include "observers/debug_log.h"
#include "observers/info_log.h"
#include "support/immortal.h"
#include "support/settings.h"

namespace ferry {

void installObservers() {
  if (settings().debug != 0)
    activity::subscribe(immortal<DebugLog>());
  if (settings().check)
    check::start();
  InfoLog::setBits(settings().info);
}

} // namespace ferry

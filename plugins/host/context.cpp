#include "plugins/host/context.h"

#include "plugins/host/controls.h"
#include "plugins/host/libomp.h"

#include <algorithm>

namespace ferry::host {

void openContext(Context &context) {
  const InitialControls &initial = initialControls();
  context.state = Context::State::Opened;
  context.gtid = libomp::globalThreadNumber(&libomp::kNowhere);
  // `target thread_limit` reaches libomp through the task that launches the kernel.
  context.threadLimit = context.threadShare = std::min(context.threadLimit, libomp::threadLimit());
  if (context.threads == 0)
    context.threads = initial.threads;

  libomp::beginSerialRegion(&libomp::kNowhere, context.gtid);
  context.baseLevel = libomp::level();
  context.baseActiveLevel = libomp::activeLevel();
  initial.task.applyToThisTask();
}

void closeContext(const Context &context) {
  libomp::endSerialRegion(&libomp::kNowhere, context.gtid);
}

} // namespace ferry::host

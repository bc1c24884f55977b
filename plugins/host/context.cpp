#include "plugins/host/context.h"

#include "plugins/host/controls.h"
#include "plugins/host/deputy.h"
#include "plugins/host/libomp.h"

#include <algorithm>

namespace ferry::host {

void openContext(Context &context) {
  const InitialControls &initial = initialControls();
  context.state = Context::State::Opened;
  context.hasSiblings = libomp::activeLevel() != 0;
  if (context.mayBeHiddenHelper && context.hasSiblings)
    context.lender = Deputy::take();
  context.gtid = context.lender ? context.lender->gtid() : libomp::globalThreadNumber(&kNowhere);
  // `target thread_limit` reaches libomp through the task that launches the kernel.
  context.threadLimit = context.threadShare = std::min(context.threadLimit, libomp::threadLimit());
  if (context.threads == 0)
    context.threads = initial.threads;

  libomp::beginSerialRegion(&kNowhere, context.gtid);
  if (!context.lender)
    initial.task.applyToThisTask();
}

void closeContext(const Context &context) {
  libomp::endSerialRegion(&kNowhere, context.gtid);
  if (context.lender)
    context.lender->giveBack();
}

void runAsOwner(const Context &context, llvm::function_ref<void()> work) {
  if (context.lender)
    context.lender->run(work);
  else
    work();
}

} // namespace ferry::host

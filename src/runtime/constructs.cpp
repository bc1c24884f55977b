#include "runtime/constructs.h"

namespace ferry {

Error observeLaunch(Operation::Lane &lane, const Construct &construct, Kernel &kernel,
                    const Launch &launch) {
  TransferPlan &plan = lane.session.plan();
  Device &device = lane.device.driver;
  LaunchEvent event{kernel, launch, device.geometry(kernel, launch), device, plan.queue()};
  activity::emit(&Listener::launchBegin, construct, event);
  FERRY_TRY(plan.queue().launch(kernel, launch));
  activity::emit(&Listener::launchQueued, construct, event);
  if (activity::needsCompletion()) {
    plan.noteQueued();
    FERRY_TRY(plan.finish());
  }
  activity::emit(&Listener::launchEnd, construct, event);
  return Error::success();
}

} // namespace ferry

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

/// The region may own entries while it waits here. A turn ends with its kernel, before the region
/// that has it needs any entry again, so these waits form no cycle.
Error launchInTurn(Operation &operation, Operation::Lane &lane, const Construct &construct,
                   Kernel &kernel, const Launch &launch) {
  using Turn = SharedVariables::Turn;
  SharedVariables &shared = lane.device.table.shared();
  {
    Operation::ForkGuard guard(operation, lane.device);
    lane.session.preferCopiesOf(*kernel.image);
  }
  auto ask = [&] {
    Operation::ForkGuard guard(operation, lane.device);
    return shared.beginKernel(*kernel.image, launch.words);
  };
  FERRY_TRY_ASSIGN(Turn turn, ask());
  for (Backoff backoff; turn == Turn::Busy;) {
    backoff.pause();
    FERRY_TRY_ASSIGN(turn, ask());
  }
  Error error = queueLaunch(lane, construct, kernel, launch);
  if (turn == Turn::NotNeeded)
    return error;
  lane.session.plan().noteQueued();
  error = firstFailure(std::move(error), lane.session.plan().finish());
  Operation::ForkGuard guard(operation, lane.device);
  return firstFailure(std::move(error), shared.endKernel());
}

} // namespace ferry

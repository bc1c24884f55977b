#include "activity/timed_queue.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

Error TimedQueue::observe(const Construct &construct, Kernel &kernel, const Launch &launch) {
  LaunchEvent event{kernel, launch, device_.geometry(kernel, launch), device_};
  activity::emit(&Listener::launchBegin, construct, event);
  bool isTimed = !device_.properties().isInProcess &&
                 llvm::any_of(activity::listeners(), std::mem_fn(&Listener::timesKernels)) &&
                 mark(start_);
  FERRY_TRY(queue_.launch(kernel, launch));
  isTimed = isTimed && mark(stop_);
  if (activity::needsCompletion())
    FERRY_TRY(queue_.wait());
  if (isTimed)
    event.nanoseconds = llvm::expectedToOptional(stop_->nanosecondsSince(*start_));
  const Geometry ran = device_.geometryOfLastLaunch().value_or(event.geometry);
  event.teams = uint64_t{ran.teams[0]} * ran.teams[1] * ran.teams[2];
  event.threads = uint64_t{ran.threads[0]} * ran.threads[1] * ran.threads[2];
  activity::emit(&Listener::launchEnd, construct, event);
  return Error::success();
}

/// A failure costs only the measurement, since the program hears of it from its own work.
bool TimedQueue::mark(std::unique_ptr<Event> &event) {
  if (!event && llvm::errorToBool(device_.createEvent(EventTiming::On).moveInto(event)))
    return false;
  return !llvm::errorToBool(queue_.record(*event));
}

} // namespace ferry

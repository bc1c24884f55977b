#include "plugins/host/controls.h"

#include "plugins/host/libomp.h"
#include "support/settings.h"

#include "llvm/ADT/StringSwitch.h"

#include <algorithm>
#include <atomic>

namespace ferry::host {
namespace {

InitialControls readInitialControls(int32_t processors) {
  const DeviceSettings &given = settings().cpus.others;
  InitialControls controls;
  controls.processors = processors;
  controls.threads = given.threads.outermost != 0 ? given.threads.outermost : processors;
  controls.nestedThreads = given.threads.nested;
  controls.task.dynamic = given.dynamic ? 1 : 0;
  bool nests = given.nested.value_or(controls.nestedThreads != 0);
  controls.task.maxActiveLevels =
      given.maxActiveLevels.value_or(nests ? libomp::supportedActiveLevels() : 1);
  controls.task.scheduleKind = given.schedule.kind;
  controls.task.scheduleChunk = given.schedule.chunk;
  return controls;
}

} // namespace

TaskControls TaskControls::ofThisTask() {
  TaskControls controls{libomp::dynamic(), libomp::maxActiveLevels()};
  libomp::schedule(&controls.scheduleKind, &controls.scheduleChunk);
  return controls;
}

void TaskControls::applyToThisTask() const {
  // A change can make libomp allocate, and the values are nearly always right already.
  TaskControls present = ofThisTask();
  if (present.dynamic != dynamic)
    libomp::setDynamic(dynamic);
  if (present.maxActiveLevels != maxActiveLevels)
    libomp::setMaxActiveLevels(maxActiveLevels);
  if (present.scheduleKind != scheduleKind || present.scheduleChunk != scheduleChunk)
    libomp::setSchedule(scheduleKind, scheduleChunk);
}

const InitialControls &initialControls() {
  static constinit std::atomic<const InitialControls *> known{nullptr};
  if (const InitialControls *controls = known.load(std::memory_order_acquire)) [[likely]]
    return *controls;
  // libomp calls the dynamic loader when it starts, which must not happen under the guard below.
  int32_t processors = libomp::processorCount();
  static const InitialControls controls = readInitialControls(processors);
  known.store(&controls, std::memory_order_release);
  return controls;
}

} // namespace ferry::host

#include "plugins/host/controls.h"

#include "plugins/host/libomp.h"
#include "support/settings.h"

#include "llvm/ADT/StringSwitch.h"

#include <algorithm>
#include <atomic>

namespace ferry::host {
namespace {

/// libomp has already warned about a value that cannot be used.
int32_t numberOr(llvm::StringRef text, int32_t least, int32_t fallback) {
  int32_t number = 0;
  return text.trim().getAsInteger(10, number) || number < least ? fallback : number;
}

bool isTrue(llvm::StringRef text) { return setting::Flag::parse(text.trim()).value_or(false); }

/// The form is `[modifier:]kind[,chunk]`.
void readSchedule(llvm::StringRef text, TaskControls &controls) {
  constexpr uint32_t kMonotonic = 0x80000000;
  auto [head, chunk] = text.split(',');
  llvm::StringRef kind = head.substr(head.find(':') + 1).trim();
  controls.scheduleKind = llvm::StringSwitch<uint32_t>(kind)
                              .CaseLower("dynamic", 2)
                              .CaseLower("guided", 3)
                              .CaseLower("auto", 4)
                              .Default(1);
  controls.scheduleChunk = numberOr(chunk, 1, controls.scheduleKind == 1 ? 0 : 1);
  if (head.trim().starts_with_insensitive("monotonic"))
    controls.scheduleKind |= kMonotonic;
}

InitialControls readInitialControls(int32_t processors) {
  const Settings &given = settings();
  auto [outermost, deeper] = llvm::StringRef(given.ompThreads).split(',');
  InitialControls controls;
  controls.processors = processors;
  controls.threads = numberOr(outermost, 1, processors);
  controls.nestedThreads = numberOr(deeper.split(',').first, 1, 0);
  controls.task.dynamic = isTrue(given.ompDynamic) ? 1 : 0;
  bool nests = given.ompNested.empty() ? controls.nestedThreads != 0 : isTrue(given.ompNested);
  controls.task.maxActiveLevels =
      numberOr(given.ompMaxActiveLevels, 0, nests ? libomp::supportedActiveLevels() : 1);
  readSchedule(given.ompSchedule, controls.task);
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

// OpenMP's internal control variables (ICVs), as far as a kernel must not share them with the task
// that launched it. libomp cannot tell their initial values once a program has changed them, so
// they are taken from the environment here. Thread-safe.
#pragma once

#include <cstdint>

namespace ferry::host {

/// Those that libomp keeps for each task.
struct TaskControls {
  int dynamic = 0;
  int maxActiveLevels = 1;
  uint32_t scheduleKind = 1; ///< An omp_sched_t; static.
  int scheduleChunk = 0;

  static TaskControls ofThisTask();
  void applyToThisTask() const;
};

struct InitialControls {
  TaskControls task;
  int32_t threads = 1;       ///< For the outermost parallel region.
  int32_t nestedThreads = 0; ///< For those inside it; 0 means the same.
  int32_t processors = 1;
};

/// What every kernel starts with. The first call starts libomp.
const InitialControls &initialControls();

} // namespace ferry::host

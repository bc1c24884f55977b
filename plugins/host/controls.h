// OpenMP's internal control variables (ICVs), as far as a kernel must not share them with the task
// that launched it. libomp has only the host's, so a device's are taken from its settings.
// Thread-safe.
#pragma once

#include "support/settings.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace ferry::host {

inline constexpr int32_t kUnlimited = INT32_MAX;
/// The highest device number that an image can be told.
inline constexpr int32_t kMostDevices = 127;

/// Those that libomp keeps for each task.
struct TaskControls {
  int dynamic = 0;
  int maxActiveLevels = 1;
  Schedule schedule;

  static TaskControls ofThisTask();
  void applyToThisTask() const;
};

struct DeviceControls {
  explicit DeviceControls(const DeviceSettings &given);

  /// thread-limit-var: as many threads as the process's limits leave room for. It asks the system.
  int32_t threadLimit() const;

  /// What every kernel starts with.
  TaskControls task;
  int32_t threads = 1;       ///< For the outermost parallel region: the device's cores.
  int32_t nestedThreads = 0; ///< For those inside it; 0 means the same.
  int32_t processors = 1;
  int32_t givenThreadLimit = 0; ///< 0 if unset.
  size_t threadStack = 0;
  bool isCancellable = false;
  /// A variable with a suffix may have given `task` other values than the host starts with.
  bool differsFromHost = false;
  /// Set where the process has only one thread: see Device::runAlone.
  bool *lacksThreads = nullptr;

  /// nteams-var and teams-thread-limit-var, which the device's kernels may set. 0 if unset.
  std::atomic<int32_t> teams;
  std::atomic<int32_t> teamsThreadLimit;
};

inline constinit std::array<std::atomic<DeviceControls *>, kMostDevices + 2> knownControls{};
[[gnu::cold]] DeviceControls &makeControlsOfDevice(int32_t number);

/// `number` is -1 for a device that OpenMP does not know. The first call starts libomp.
inline DeviceControls &controlsOfDevice(int32_t number) {
  DeviceControls *known = knownControls[number + 1].load(std::memory_order_acquire);
  return known ? *known : makeControlsOfDevice(number);
}

} // namespace ferry::host

// Runs one recorded launch in a process of its own, which a crash or a wrong geometry may ruin.
#pragma once

#include "observers/record/folder.h"
#include "plugins/common/device.h"

namespace ferry::tool {

struct ReplayOptions {
  /// Where they are not 0, they stand above the program's clauses.
  TunedGeometry geometry;
  /// How far, as a fraction, a number may be from its recorded value.
  double tolerance = 0;
  bool comparesFloats = false;
  /// 0 waits for as long as it takes.
  unsigned mostSeconds = 0;
};

struct ReplayResult {
  enum class Verdict : uint8_t { Crashed, Refused, Unchecked, Differs, Agrees };

  Verdict verdict = Verdict::Crashed;
  /// The shortest of some runs.
  uint64_t nanoseconds = 0;
  uint64_t teams = 0, threads = 0;
  DeviceKind kind = DeviceKind::Host;
  uint32_t computeUnits = 1, warpSize = 1, mostThreads = 1;
  /// Some of the recorded addresses could not be had.
  bool hasMovedMemory = false;
  /// What has gone wrong, or what agrees only within the tolerance.
  std::array<char, 512> problem{};
};

/// This process must not have used a device.
ReplayResult replay(const record::Folder &folder, const record::Record &record,
                    const ReplayOptions &options);

} // namespace ferry::tool

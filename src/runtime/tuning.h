// The file of team and thread counts that `ferry tune` saves, and FERRY_TUNING applies.
#pragma once

#include "plugins/common/device.h"

namespace ferry {

inline constexpr llvm::StringLiteral kTuningHeading = "ferry-tuning 1";

std::string tuningLine(DeviceKind kind, llvm::StringRef kernel, TunedGeometry geometry);

/// Zeros unless the setting's file names the kernel. The first call reads it. Thread-safe.
TunedGeometry findTuning(DeviceKind kind, llvm::StringRef kernel);

/// What the program's clauses have put in `launch` is the most that it gets.
inline void applyTuning(TunedGeometry tuned, Launch &launch) {
  auto apply = [](uint32_t best, uint32_t &asked) {
    asked = best == 0 ? asked : asked == 0 ? best : std::min(best, asked);
  };
  if (!launch.exactGeometry) {
    apply(tuned.teams, launch.teams[0]);
    apply(tuned.threads, launch.threads[0]);
  }
}

} // namespace ferry

// This process's place in a parallel job, as its launcher's variables give it. Thread-safe.
#pragma once

#include <cstdint>
#include <optional>

namespace ferry {

struct JobPlace {
  std::optional<uint32_t> rank;
  std::optional<uint32_t> rankCount;
  /// Among the ranks on this machine.
  std::optional<uint32_t> localRank;
};

/// Read at the first call. All is empty outside a job.
const JobPlace &jobPlace();

} // namespace ferry

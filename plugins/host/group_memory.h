// The memory of `dyn_groupprivate`, which the threads of one team share.
#pragma once

#include "plugins/common/launch.h"

#include <memory>

namespace ferry::host {

struct GroupMemory {
  /// What a CPU device calls its limit: more than any GPU's, and about what a core's cache holds.
  static constexpr uint32_t kLimit = 1 << 20;

  /// Above the limit, a launch has none or a fallback.
  explicit GroupMemory(const Launch &launch)
      : isFallback(launch.groupMemory > kLimit),
        size(isFallback && launch.groupMemoryFallback == GroupMemoryFallback::Null
                 ? 0
                 : launch.groupMemory) {}
  /// As much again, for another team.
  GroupMemory(const GroupMemory &other) : isFallback(other.isFallback), size(other.size) {}

  const bool isFallback;
  const uint32_t size;
  const std::unique_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(size);
};

} // namespace ferry::host

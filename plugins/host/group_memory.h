// The memory of `dyn_groupprivate`, which the threads of one team share.
#pragma once

#include "plugins/common/launch.h"

#include <memory>

namespace ferry::host {

struct GroupMemory {
  /// What a CPU device calls its limit: more than any GPU's, and about what a core's cache holds.
  static constexpr uint32_t kLimit = 1 << 20;

  /// Only clang 23's code can reach it. Above the limit it has none, or a fallback.
  static GroupMemory askedBy(const Launch &launch) {
    if (launch.abi != KernelAbi::EnvironmentLast)
      return {};
    const bool isTooMuch = launch.groupMemory > kLimit;
    const bool isNone = isTooMuch && launch.groupMemoryFallback == GroupMemoryFallback::Null;
    return {.size = isNone ? 0 : launch.groupMemory, .isFallback = isTooMuch};
  }

  /// Sets `begin` to new memory, which lasts as long as the result.
  [[nodiscard]] std::unique_ptr<std::byte[]> allocate() {
    if (size == 0) [[likely]]
      return nullptr;
    auto owned = std::make_unique_for_overwrite<std::byte[]>(size);
    begin = owned.get();
    return owned;
  }

  std::byte *begin = nullptr;
  uint32_t size = 0;
  bool isFallback = false;
};

} // namespace ferry::host

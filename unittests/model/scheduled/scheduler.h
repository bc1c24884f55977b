// Runs threads as coroutines, one at a time, and lets a seed decide when to switch. It can switch
// at each lock, wait and queue step, and at each basic block of the code that is compiled for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace ferry::model {

/// Returns when `body` has returned for each thread. Reports a mismatch if they stop making
/// headway.
void runScheduled(uint64_t seed, size_t threadCount, const std::function<void(size_t)> &body);

} // namespace ferry::model

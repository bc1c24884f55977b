// Runs a check in a process of its own, so that a crash or a hang is a result like any other, and
// no check inherits a damaged runtime. The caller has one thread, and has not used the runtime.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace ferry::model {

struct Trial {
  int status; ///< The exit status, or 128 plus the signal.
  std::string output;
  /// What the check last passed to noteProgress.
  uint64_t progress;

  bool hasPassed() const { return status == 0; }
};

Trial runTrial(const std::function<void()> &check);

/// For a check to call. One that goes too long without doing so is ended as hung.
void noteProgress(uint64_t value);

/// Seeds come in blocks, each of which gets one process and one choice of settings.
struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
  uint64_t blockSize = 1;

  uint64_t blockOf(uint64_t seed) const { return seed / blockSize; }
};

/// Runs `check` for each seed, with the settings of its block. Returns the first trial that failed,
/// whose progress is the seed, or else one that has passed.
Trial runSeeds(Seeds seeds, const std::function<void(uint64_t)> &check);

/// Changes the environment: fast paths, caching, locking and tracing are each on and off in turn.
void chooseSettings(uint64_t block);

/// Prints what a failed trial wrote, and how it ended.
void printFailure(const std::string &title, const Trial &trial);

} // namespace ferry::model

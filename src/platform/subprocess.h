// Runs another program to its end, with no shell. Thread-safe.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>
#include <vector>

namespace ferry {

struct Subprocess {
  /// The program, which is looked for on PATH, and its arguments.
  std::vector<std::string> command;
  /// All of its variables, as NAME=VALUE.
  std::vector<std::string> environment;
  /// The descriptors that it writes to. Without one for errors, they are dropped.
  int output = -1;
  std::optional<int> errors;
};

/// Says what went wrong, such as "exit status 1"; empty if nothing did. The program has no input.
std::string runToEnd(const Subprocess &subprocess);

/// For a process with one thread. Returns nothing in a new child. The parent passes on the signals
/// that it is sent, calls `afterEnd` once the child has ended, and returns its exit status or ends
/// by the same signal.
std::optional<int> forkAndStandIn(llvm::function_ref<void()> afterEnd);

} // namespace ferry

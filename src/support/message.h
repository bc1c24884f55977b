// What Ferry says on stderr. Each call is one write, so lines of different threads never mix.
#pragma once

#include "support/error.h"
#include "support/settings.h"

namespace ferry {

/// Writes `lines`, which end in a newline, as they are.
void printMessage(llvm::StringRef lines);

/// "ferry: <kind>: <text>" and a newline, the form of all Ferry's own lines.
std::string messageLine(llvm::StringRef kind, llvm::StringRef text);

/// The notes of `failure`, as message lines.
std::string noteLines(const Failure &failure);

[[gnu::cold]] void warn(llvm::StringRef text);

/// Reports a failure that the program survives, with its notes. Success prints nothing.
[[gnu::cold]] void reportError(Error error);

} // namespace ferry

/// Writes a line of the LIBOMPTARGET_DEBUG log. Costs one branch when the log is off.
#define FERRY_DEBUG(...)                                                                           \
  do {                                                                                             \
    if (::ferry::settings().debug != 0) [[unlikely]]                                               \
      ::ferry::printMessage(::ferry::messageLine("debug", ::ferry::format(__VA_ARGS__)));          \
  } while (false)

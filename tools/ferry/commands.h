// The subcommands of `ferry`. Each returns the exit status, or a failure for main to report.
#pragma once

#include "support/error.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace ferry {
class Device;
}

namespace ferry::tool {

inline constexpr int kUsageStatus = 2;

/// A parsed command line.
struct Request {
  /// The words after the options. A null pointer follows them.
  llvm::ArrayRef<char *> operands;
  bool devicePerRank = false;
  bool isQuiet = false;
  bool asMarkdown = false;
  bool forCompiling = false;
  bool forLinking = false;
  bool forGpu = false;
  bool isStrict = false;
  std::optional<std::string> suppressions;
  std::optional<std::string> log;
  std::optional<std::string> sarif;
  std::optional<std::string> json;
  std::optional<std::string> trace;
};

/// These become the program, unless `ferry check` has to watch whether it loads Ferry.
Expected<int> runProgram(const Request &request);
Expected<int> checkProgram(const Request &request);
Expected<int> profileProgram(const Request &request);

/// "CUDA 0".
std::string deviceLabel(const Device &device);

Expected<int> examineMachine(const Request &request);
Expected<int> listDevices(const Request &request);
Expected<int> listSettings(const Request &request);
Expected<int> printFlags(const Request &request);
Expected<int> mergeTraces(const Request &request);
Expected<int> reportProfiles(const Request &request);

} // namespace ferry::tool

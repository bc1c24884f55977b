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
  bool comparesFloats = false;
  std::optional<std::string> output, kernel, launch;
  std::optional<std::string> teams, threads, tolerance;
  std::optional<std::string> json;
  std::optional<std::string> trace;
};

/// These become the program, unless `ferry check` has to watch whether it loads Ferry.
Expected<int> runProgram(const Request &request);
Expected<int> checkProgram(const Request &request);
Expected<int> profileProgram(const Request &request);
Expected<int> recordProgram(const Request &request);

Expected<int> replayRecords(const Request &request);
Expected<int> tuneRecords(const Request &request);
/// 0 if the option is not given.
Expected<uint32_t> positiveOption(const char *name, const std::optional<std::string> &text);

/// "CUDA 0".
std::string deviceLabel(const Device &device);

Expected<int> examineMachine(const Request &request);
Expected<int> listDevices(const Request &request);
Expected<int> listSettings(const Request &request);
Expected<int> printFlags(const Request &request);
Expected<int> mergeTraces(const Request &request);
Expected<int> reportProfiles(const Request &request);

} // namespace ferry::tool

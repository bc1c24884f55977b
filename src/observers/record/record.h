// One recorded launch, and its text. docs/recording.md describes the format.
#pragma once

#include "plugins/common/launch.h"
#include "support/address.h"
#include "support/error.h"

#include <vector>

namespace ferry::record {

inline constexpr int64_t kRecordVersion = 1;
/// Bytes are stored in pieces of this size, each in a file that its hash names.
inline constexpr size_t kPieceSize = 4UZ << 20;

/// The hashes of the pieces of some bytes.
using Pieces = std::vector<std::string>;

struct Memory {
  /// For people. With `isGlobal`, the image's symbol.
  std::string name;
  bool isGlobal = false;
  DeviceRange range;
  /// Where index 0 would be, for each section in it that does not hold that.
  std::vector<DeviceAddress> bases;
  Pieces before, after;
};

struct Record {
  std::string kernel;
  /// "file:line", or "function, line N".
  std::string place;
  std::string program;
  std::optional<uint64_t> rank;
  uint64_t launchNumber = 0;
  int32_t deviceCount = 1;

  Pieces image;
  uint64_t imageSize = 0;
  /// The image's memory, and a symbol by which to find it again.
  DeviceRange imageRange;
  std::string anchor;
  DeviceAddress anchorAddress;

  /// Its `words` are kept apart.
  Launch launch;
  std::vector<uint64_t> words;
  /// If not, the program ended during the launch, and there are no results.
  bool hasEnded = false;
  /// What that came to.
  uint64_t teams = 0, threads = 0;
  std::string mode;
  uint64_t nanoseconds = 0;

  std::vector<Memory> memory;
  /// The ways by which the kernel can reach host memory, which is not recorded.
  std::vector<std::string> hostMemory;
  /// The image's variables whose addresses the driver does not give, and that are not recorded.
  std::vector<std::string> hiddenVariables;
};

std::string saveRecord(const Record &record);
/// The text is not trusted. Sizes and hashes are checked for their form.
Expected<Record> parseRecord(llvm::StringRef text);

} // namespace ferry::record

// What an LLVM bitcode file says of its target, read from the bit stream with no IR library.
// The bytes are not trusted.
#pragma once

#include "support/error.h"

#include <string>

namespace ferry {

struct BitcodeTarget {
  std::string triple;
  /// The "target-cpu" and "target-features" of the first function that names a processor.
  std::string processor;
  std::string features;
  uint32_t llvmVersion = 0; ///< The major version that wrote the file; 0 if it does not say.
};

inline bool isBitcode(llvm::StringRef bytes) { return bytes.starts_with("BC\xC0\xDE"); }

Expected<BitcodeTarget> readBitcodeTarget(llvm::StringRef bytes);

} // namespace ferry

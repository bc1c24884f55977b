// The source lines of a module's instructions, as addr2line gives them. Thread-safe, and slow.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace ferry {

/// What is not known is empty, or 0.
struct SourceLine {
  std::string file;
  unsigned line = 0;
  std::string function;
};

/// For each offset: its line, and then those of the calls that were inlined on the way to it. An
/// empty path stands for the program.
std::vector<std::vector<SourceLine>> findSourceLines(llvm::StringRef path,
                                                     llvm::ArrayRef<uint64_t> offsets);

} // namespace ferry

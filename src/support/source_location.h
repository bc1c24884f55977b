// The strings in which compilers describe a construct or a mapped variable. They are kept as the
// compiler's own pointers, and parsed only when a message needs them.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace ferry {

/// A construct with its function, or a variable with its declaration.
struct SourceLocation {
  llvm::StringRef name = "unknown";
  llvm::StringRef file = "unknown";
  unsigned line = 0;
  unsigned column = 0;

  /// From ";file;function;line;column;;". Null or malformed text gives an unknown location.
  static SourceLocation ofConstruct(const char *text);
  /// From clang's ";expression;file;line;column;;", flang's, which has the file first, or a
  /// bare symbol.
  static SourceLocation ofVariable(const char *text);

  bool isKnown() const { return line != 0; }
  /// flang gives a construct's line, but this in place of its file.
  bool lacksFile() const { return file == "FIRModule"; }
  /// "file:line:column", with the file's folder left out as LLVM does.
  std::string place() const;
};

/// The place that a kernel's name tells, even without debug information.
struct RegionName {
  std::string function; ///< Demangled.
  llvm::StringRef line;

  /// From `__omp_offloading_<hex>_<hex>_<function>_l<line>`. Nothing for any other kernel.
  static std::optional<RegionName> ofKernel(llvm::StringRef kernel);
};

/// "'a[0:n]'", or "a variable" without debug information.
std::string describeVariable(const char *text);
/// "at file:line:column", or "at an unknown place" without debug information.
std::string describePlace(const char *constructText);

} // namespace ferry

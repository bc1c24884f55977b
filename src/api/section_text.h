// An array section as the program spelled it, from the name that the compiler passes with a map
// entry. It holds what the entry itself leaves out.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace ferry {

/// `[index]` or `[lower:length:step]` in C; `index` or `lower:upper` in Fortran. A part has a value
/// if it is arithmetic on numbers.
struct Subscript {
  bool isSection = false;
  bool omitsLower = false;
  bool omitsLength = false;
  std::optional<uint64_t> lower;
  std::optional<uint64_t> length = 1;
  std::optional<uint64_t> step = 1;
};

/// `s.a[i][j:n][k]` is the variable `s.a`, the leading subscript `[i]`, and two dimensions.
struct SectionText {
  llvm::StringRef variable;
  llvm::SmallVector<Subscript, 2> leading;
  /// From the first section on. Empty if there is none, or no debug information.
  llvm::SmallVector<Subscript, 4> dimensions;

  static SectionText ofC(const char *name);
};

/// The subscripts at the end of a Fortran name such as `s%a(i,1:n)`, fastest first.
llvm::SmallVector<Subscript, 4> fortranSubscripts(const char *name);

} // namespace ferry

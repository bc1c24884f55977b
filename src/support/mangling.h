// What the Itanium C++ ABI's names say about a variable.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ferry {

inline bool isMangled(llvm::StringRef name) { return name.starts_with("_Z"); }

/// A function's static variable, or the guard of one.
inline bool isStaticLocal(llvm::StringRef name) {
  return name.starts_with("_ZZ") || name.starts_with("_ZGVZ");
}

inline bool isGuard(llvm::StringRef name) { return name.starts_with("_ZGV"); }

/// The flag that a variable has if it is constructed by whichever code comes first.
inline std::string guardNameOf(llvm::StringRef name) {
  return "_ZGV" +
         (isMangled(name) ? name.drop_front(2).str() : std::to_string(name.size()) + name.str());
}

} // namespace ferry

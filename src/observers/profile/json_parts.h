// Cuts JSON text at its commas. LLVM's parser takes 4.6 KB for each object, so a long document is
// given to it one plain value at a time.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace ferry::profile {

// Each stops, and returns false, if the text is of another kind or unbalanced, or `visit` says so.
bool forEachElement(llvm::StringRef array, llvm::function_ref<bool(llvm::StringRef)> visit);
bool forEachMember(llvm::StringRef object,
                   llvm::function_ref<bool(llvm::StringRef name, llvm::StringRef value)> visit);

} // namespace ferry::profile

// Stays beside a checked command that may never load Ferry, or may hide its programs' statuses: a
// script, an interpreter, a launcher, or a program of another compiler's.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry::tool {

/// Calls `become` in a child. The status is the command's own, unless that is 0 and a process has
/// failed its check, or none was checked.
Expected<int> superviseCheck(llvm::StringRef name, llvm::StringRef whyNeverLoaded,
                             llvm::function_ref<Expected<int>()> become);

} // namespace ferry::tool

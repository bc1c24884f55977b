// Stands between the program and libomp's parallel regions, to hear of their implicit barriers, and
// to keep a rehearsal, which has only one thread, from waiting for others.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace ferry::check {

/// The replacement for the import of this name, or null.
void *regionHookFor(llvm::StringRef name);

/// Whether the end of this thread's innermost region, if any, will be told as a wait.
bool isInHookedRegion();

} // namespace ferry::check

// Gives a borrowed thread as much stack as the thread that it stands in for. Thread-safe.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstddef>

namespace ferry::host {

/// The size of the stack that this thread is on. One without a limit counts as a processor's share
/// of the memory.
size_t stackSizeHere();

/// Runs `work` on this thread, on a stack of at least `size`: its own, or else a spare one that it
/// keeps until it ends. The floating-point environment does not come back from a spare one.
/// Returns false, with nothing done, if there are not enough addresses for that.
bool runOnStackOf(size_t size, llvm::function_ref<void()> work);

} // namespace ferry::host

// Threads for work that may block for as long as the program likes. Thread-safe.
//
// There are as many as have ever been busy at once, and none exits: a CPU kernel may call libomp,
// which shuts its helper threads down when a thread that it knows ends.
#pragma once

#include "support/error.h"

#include "llvm/ADT/FunctionExtras.h"

namespace ferry::ol {

/// Starts `job` at once on another thread, which also destroys it.
Error runOnWorker(llvm::unique_function<void()> job);

/// Waits until every job has finished and been destroyed.
void awaitWorkers();

} // namespace ferry::ol

// Sees the program free host memory, without costing anything when the checker is off: the modules
// that are loaded have their imports of free, realloc and munmap redirected.
#pragma once

#include "support/address.h"

namespace ferry::check {

/// `onFree` is called before the memory goes, with the address that the call returns to. Call this
/// again when there are new modules, with no lock held.
void hookFrees(void (*onFree)(HostRange memory, const void *returnAddress));

} // namespace ferry::check

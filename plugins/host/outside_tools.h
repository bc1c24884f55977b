// What a CPU device does differently under AddressSanitizer, valgrind and perf.
#pragma once

#include "plugins/common/allocator.h"

namespace ferry::host {

/// The first two see a kernel leave its block only if that is one of malloc's, of exactly the size
/// that was asked for. So under them nothing is cached or packed.
void showBlocksToMemoryTools(Allocator &allocator);

/// The last two read a module's symbols from a file that has a name: valgrind as it is loaded, and
/// perf after the run. Returns a new one for an image, or -1 if none is wanted.
int makeFileForTools(std::string &nameToRemoveOnceLoaded);

} // namespace ferry::host

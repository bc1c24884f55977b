#pragma once

#include "support/error.h"

namespace ferry::tool {

/// The `lib` folder beside this command's.
Expected<std::string> ownLibraryFolder();
/// Puts that folder first in LD_LIBRARY_PATH, and returns it.
Expected<std::string> preferOwnLibraries();

} // namespace ferry::tool

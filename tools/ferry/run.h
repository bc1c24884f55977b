#pragma once

#include "support/error.h"

namespace ferry::tool {

/// Puts the `lib` folder beside this command's first in LD_LIBRARY_PATH, and returns it.
Expected<std::string> preferOwnLibraries();

} // namespace ferry::tool

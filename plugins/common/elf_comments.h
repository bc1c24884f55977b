// The notes in which compilers and linkers sign an ELF image. The bytes are not trusted.
#pragma once

#include "support/error.h"

namespace ferry {

/// The `.comment` section, whose strings each end in a null byte; empty if there is none.
Expected<llvm::StringRef> readElfComments(llvm::StringRef image);

} // namespace ferry

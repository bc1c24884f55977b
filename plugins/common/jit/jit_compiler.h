// Compiles an image's bitcode for one device: opt, llc, then ptxas or a linker. Thread-safe.
#pragma once

#include "plugins/common/device.h"

namespace ferry {

/// The ELF image, from the user's cache if it is there.
Expected<std::string> compileBitcode(llvm::StringRef bitcode, const DeviceProperties &device);

} // namespace ferry

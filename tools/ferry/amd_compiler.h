// AMD's amdclang and amdflang are forks of LLVM with an offload runtime of their own. It has other
// library names, more functions and more kinds of kernel, so Ferry cannot stand in for it.
#pragma once

#include "program.h"

#include <optional>

namespace ferry::tool {

/// If what the file links shows that it needs that runtime, a sentence that says so.
std::optional<std::string> whyLinkedForAmd(const ProgramFile &file);

/// The same, but it also reads the kernels of the file's images, which takes longer.
std::optional<std::string> whyBuiltForAmd(const ProgramFile &file);

} // namespace ferry::tool

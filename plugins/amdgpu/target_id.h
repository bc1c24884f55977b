// Target ids, such as "gfx90a:sramecc+:xnack-": a processor and the modes that it runs in.
#pragma once

#include "support/error.h"

#include "llvm/ADT/ArrayRef.h"

namespace ferry::amdgpu {

/// "gfx90a:xnack-" from the runtime's "amdgcn-amd-amdhsa--gfx90a:xnack-".
llvm::StringRef targetIdOfIsa(llvm::StringRef isaName);

/// Succeeds if code built for `image` runs on an agent that lists `agentTargets`, its own first.
/// A mode that the image does not name may be either.
Error checkTargetId(llvm::StringRef image, llvm::ArrayRef<std::string> agentTargets);

} // namespace ferry::amdgpu

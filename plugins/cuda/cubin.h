// What Ferry reads from a cubin, and changes in one, beyond its symbols. A cubin that these cannot
// make sense of is left for the driver to judge.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace ferry::cuda {

/// False if no code or data holds the symbol's address, so that no kernel can reach it.
bool cubinRefersTo(llvm::StringRef cubin, llvm::StringRef symbol);

/// A copy in which the chosen kernels allow a team of `warpSize` threads, or nothing if they all
/// do. ptxas makes the same code for every limit up to a warp.
std::string cubinAllowingWarp(llvm::StringRef cubin, uint32_t warpSize,
                              llvm::function_ref<bool(llvm::StringRef kernel)> isChosen);

} // namespace ferry::cuda

// What an AMDGPU code object says of its kernels in its metadata note. The bytes are not trusted.
#pragma once

#include "support/error.h"

#include "llvm/ADT/StringMap.h"

namespace ferry::amdgpu {

struct ArgumentSlot {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct KernelMetadata {
  std::vector<ArgumentSlot> arguments; ///< The program's own, without the implicit ones.
  uint32_t argumentBytes = 0;          ///< Where the last of those ends.
  uint32_t maxThreads = 0;
  uint32_t warpSize = 0;
  bool hasDynamicStack = false;
};

struct CodeObject {
  uint32_t version = 0;
  /// By the name of the descriptor's symbol, "<kernel>.kd".
  llvm::StringMap<KernelMetadata> kernels;

  /// Fails with InvalidImage, also for versions before 4.
  static Expected<CodeObject> parse(llvm::StringRef elf);
};

} // namespace ferry::amdgpu

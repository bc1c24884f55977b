// Moves bytes within this process's memory. Thread-safe.
#pragma once

#include "plugins/common/queue.h"

namespace ferry::host {

/// Like memmove. A large copy uses the cores that kernels leave free.
void copyMemory(std::byte *to, const std::byte *from, size_t size);
void copyMemory(std::byte *to, const std::byte *from, const Rows &rows);

void fillMemory(llvm::MutableArrayRef<std::byte> memory, llvm::ArrayRef<std::byte> pattern);

} // namespace ferry::host

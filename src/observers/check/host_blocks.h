// Sees the program allocate and free host memory, without costing anything when the checker is off:
// its modules have their imports of malloc and the like redirected. Thread-safe.
#pragma once

#include "support/address.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace ferry::check {

/// `onFree` is called before the memory goes, with the address that the call returns to.
void watchHostBlocks(void (*onFree)(HostRange memory, const void *returnAddress));
/// The replacement for the import of this name, or null.
void *heapHookFor(llvm::StringRef name);

struct HostBlock {
  HostRange memory;
  const void *returnAddress;
};
/// A live block that the program has allocated, and that overlaps `range`.
std::optional<HostBlock> hostBlockOver(HostRange range);

} // namespace ferry::check

// Reading memory that may not be there. Thread-safe.
#pragma once

#include "support/address.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>
#include <vector>

namespace ferry {

/// False if the bytes cannot be read. It makes no system call if they lie on the same page as
/// `readable`.
bool peekWords(void *to, HostRange bytes, HostAddress readable);

/// Copies as many of the first bytes as can be read, and returns their number.
size_t peekInto(void *to, HostRange bytes);
std::vector<std::byte> peekPrefix(HostRange bytes);

template <typename T> std::optional<T> peek(HostAddress address, HostAddress readable = {}) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  T value{};
  bool wasRead = peekWords(&value, HostRange::ofSize(address, sizeof value), readable);
  return wasRead ? std::optional(value) : std::nullopt;
}

/// False, and no fault, if the bytes at `to` are not writable.
bool tryWrite(HostAddress to, llvm::ArrayRef<std::byte> bytes);

} // namespace ferry

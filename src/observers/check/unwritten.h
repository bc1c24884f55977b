// New device memory is filled with a pattern, which reads as a NaN in both float and double, so
// that what nobody has written can be told later.
#pragma once

#include "observers/check/inventory.h"

namespace ferry::check {

using Bytes = llvm::ArrayRef<std::byte>;

inline constexpr uint32_t kUnwritten = 0xfffa5ac3;

/// Fills a new holding with the pattern.
void markUnwritten(const Holding &holding);
/// Does so with the rest of its pages, on a CPU device.
void markMargins(const Holding &holding);

/// The offset of the first `words` unwritten words in a row, in bytes that lie at `address`.
std::optional<size_t> findUnwritten(Bytes bytes, DeviceAddress address, size_t words);

/// An address in the holding's pages, but outside it, that was written. Restores the pattern.
std::optional<DeviceAddress> findStrayWrite(const Holding &holding);

} // namespace ferry::check

// The descriptor of a strided `target update`, which differs between compilers and has no version.
#pragma once

#include "support/address.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace ferry {

/// One for each dimension, outermost first, then one for the element. Up to clang 22 an offset is
/// an index, and in clang 23 it is in bytes. The stride is in bytes, and has the step folded in.
struct StrideRecord {
  uint64_t offset;
  uint64_t count;
  uint64_t stride;

  /// The last record is {0, 1, size} up to clang 22, and {0, size, 1} in clang 23.
  bool couldBeElement() const { return offset == 0 && (count == 1 || stride == 1); }
};

using StrideRecords = llvm::SmallVector<StrideRecord, 4>;

inline constexpr size_t kMostStrideRecords = 16;

/// What the descriptor at `first` can be: nothing if it is damaged, and more than one list if a
/// dimension looks like the element. `size` is the entry's, and `dimensions` is what the section's
/// name shows, or 0. `caller` is an address in the module that made the descriptor.
llvm::SmallVector<StrideRecords, 1> readStrideRecords(const StrideRecord *first, uint64_t size,
                                                      size_t dimensions, const void *caller);

/// Whether the bytes at any address look like a descriptor of clang 19 to 22.
bool looksLikeStrideRecords(HostAddress address);

} // namespace ferry

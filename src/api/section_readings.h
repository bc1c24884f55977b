// The sections that a strided descriptor can stand for.
//
// A record's stride is the dimension's step times its unit, the bytes from one index to the next.
// The unit is needed for a lower bound from clang 19 to 22, which is an index, and to correct an
// omitted length, which every clang rounds down. If the section's name does not give the step, each
// way to factor the stride is a reading.
#pragma once

#include "api/section_text.h"
#include "api/stride_records.h"
#include "api/strided_decoder.h"

namespace ferry {

struct SectionRecord {
  llvm::ArrayRef<StrideRecord> dimensions;
  /// One for each dimension, or none without debug information.
  llvm::ArrayRef<Subscript> spelling;
  uint64_t elementSize = 0;
  bool offsetsAreBytes = false;
  /// Where the offsets count from, or the first element if `startsAtOrigin`.
  HostAddress origin;
  bool startsAtOrigin = false;
};

struct SectionReading {
  StridedSection section;
  /// No step was guessed to be more than 1.
  bool isPlain = false;
};

using SectionReadings = llvm::SmallVector<SectionReading, 1>;

/// Appends the readings that lie in memory. False if there are too many to list.
bool listReadings(const SectionRecord &record, SectionReadings &readings);

} // namespace ferry

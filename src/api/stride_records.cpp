#include "api/stride_records.h"

#include "api/compiler_version.h"
#include "platform/peek.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace ferry {
namespace {

// An entry's size should be the number of records. With a length that is not a constant, clang up
// to 22 passes the bytes of the innermost section instead.

bool endsByCount(const StrideRecords &records, uint64_t size) {
  return records.back().couldBeElement() && records.size() == size;
}

bool endsByBytes(const StrideRecords &records, uint64_t size) {
  const StrideRecord &last = records.back();
  return last.offset == 0 && last.count == 1 && records.end()[-2].count * last.stride == size;
}

/// Another record follows only if `size` counts it, or could be bytes within this dimension.
bool couldContinue(const StrideRecords &records, uint64_t size) {
  const StrideRecord &last = records.back();
  bool isCounted = records.size() < size && size <= kMostStrideRecords;
  bool isInnermost =
      last.count * last.stride >= size && size % std::max<uint64_t>(last.count, 1) == 0;
  return records.size() < kMostStrideRecords && (isCounted || isInnermost || size <= last.stride);
}

/// Adds the record that may follow `records`, if it can be read and fits within the last one.
bool peekAtNext(const StrideRecord *first, StrideRecords &records) {
  HostAddress end(first + records.size());
  std::optional<StrideRecord> next = peek<StrideRecord>(end, end - 1);
  uint64_t room = records.back().stride;
  if (!next || next->stride == 0 || next->offset >= room ||
      (next->count > 1 && next->count - 1 > (room - 1) / next->stride))
    return false;
  records.push_back(*next);
  return true;
}

/// clang 23's element also looks like an older clang's row of `size` single bytes, but the row has
/// its own element after it.
bool endsInRowOfBytes(const StrideRecord *first, StrideRecords records, uint64_t size,
                      const void *caller) {
  return size != 1 && records.back().count == size && !isFromClang23(caller) &&
         peekAtNext(first, records) && endsByBytes(records, size);
}

} // namespace

llvm::SmallVector<StrideRecords, 1> readStrideRecords(const StrideRecord *first, uint64_t size,
                                                      size_t dimensions, const void *caller) {
  if (dimensions != 0 && dimensions < kMostStrideRecords && first[dimensions].couldBeElement())
    return {StrideRecords(first, first + dimensions + 1)};

  auto ends = [&](const StrideRecords &list) {
    return (endsByCount(list, size) && !endsInRowOfBytes(first, list, size, caller)) ||
           endsByBytes(list, size);
  };
  StrideRecords records(first, first + 2);
  while (!ends(records)) {
    if (!couldContinue(records, size))
      return {};
    records.push_back(first[records.size()]);
  }

  // What looks like the element may be a dimension with one index. Then more records follow;
  // otherwise, what follows is whatever the caller's stack holds.
  llvm::SmallVector<StrideRecords, 1> readings;
  readings.emplace_back(records.begin(), records.end());
  if (records.back().count == 1)
    while (couldContinue(records, size) && peekAtNext(first, records))
      if (ends(records))
        readings.push_back(records);
  if (readings.size() > 1 && isFromClang23(caller)) // It always passes the number.
    llvm::erase_if(readings, [&](const StrideRecords &each) { return !endsByCount(each, size); });
  return readings;
}

bool looksLikeStrideRecords(HostAddress address) {
  uint64_t commonFactor = 0;
  for (size_t index = 0; index < kMostStrideRecords; ++index) {
    std::optional<StrideRecord> record = peek<StrideRecord>(address + index * sizeof(StrideRecord));
    if (!record || record->stride == 0 || record->stride > kLargestObject)
      return false;
    if (index >= 2 && record->offset == 0 && record->count == 1 &&
        commonFactor % record->stride == 0)
      return true;
    commonFactor = std::gcd(commonFactor, record->stride);
  }
  return false;
}

} // namespace ferry

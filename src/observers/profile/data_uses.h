// Which host memory is ever copied back, or restored, by any line. The profiler's lock guards it.
#pragma once

#include "observers/profile/profile.h"
#include "support/address.h"

namespace ferry::profile {

/// A few ranges that hold all that were added. They grow rather than become many, which only makes
/// advice more careful.
class Cover {
public:
  bool contains(HostRange range) const;
  bool overlaps(HostRange range) const;
  void add(HostRange range, size_t mostRanges);
  const auto &ranges() const { return byEnd_; }

private:
  std::map<HostAddress, HostRange> byEnd_;
};

class DataUses {
public:
  void note(HostRange range, DataUse use);
  DataUse of(const Cover &data) const;

private:
  Cover copiedBack_, restored_;
};

} // namespace ferry::profile

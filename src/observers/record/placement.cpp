#include "observers/record/placement.h"

#include "platform/pages.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::record {
namespace {

/// Sorted, with those that overlap made one.
std::vector<DeviceRange> joined(std::vector<DeviceRange> ranges) {
  std::ranges::sort(ranges, {}, &DeviceRange::begin);
  std::vector<DeviceRange> apart;
  for (const DeviceRange &range : ranges)
    if (apart.empty() || apart.back().end <= range.begin)
      apart.push_back(range);
    else
      apart.back().end = std::max(apart.back().end, range.end);
  return apart;
}

/// With a byte more, for a pointer to the end.
DeviceRange granulesOf(DeviceAddress first, DeviceAddress last) {
  return {DeviceAddress(llvm::alignDown(first.value(), kClaimGranule)),
          DeviceAddress(llvm::alignTo(last.value() + 1, kClaimGranule))};
}

} // namespace

Placement::Placement(llvm::ArrayRef<Memory> memory) {
  auto blocks = llvm::make_filter_range(memory, [](const Memory &each) { return !each.isGlobal; });
  std::vector<DeviceRange> needed;
  for (const Memory &block : blocks)
    needed.push_back(granulesOf(block.range.begin, block.range.end));
  const std::vector<DeviceRange> used = joined(needed);
  for (const Memory &block : blocks)
    for (DeviceAddress base : block.bases)
      if (auto other = std::ranges::upper_bound(used, base, {}, &DeviceRange::end);
          other != used.end() && other->contains(base))
        needed.push_back(
            granulesOf(std::min(base, block.range.begin), std::max(base, block.range.begin)));
  for (const DeviceRange &range : joined(std::move(needed)))
    spans_.push_back({range});
}

void Placement::hold() {
  for (Span &span : spans_)
    span.isHeld = mapPagesAt(span.recorded.begin.pointer(), span.recorded.size(), PROT_NONE);
}

Error Placement::settleOn(Device &device) {
  for (Span &span : spans_) {
    if (std::exchange(span.isHeld, false))
      munmap(span.recorded.begin.pointer(), span.recorded.size());
    if (span.recorded.begin && device.claim(span.recorded))
      span.place = span.recorded.begin;
  }
  for (Span &span : spans_)
    if (!span.place) {
      FERRY_TRY_ASSIGN(const Allocation block,
                       device.allocator().allocate(span.recorded.size(), kSmallPageSize));
      span.place = block.address;
    }
  return Error::success();
}

DeviceAddress Placement::placeOf(DeviceAddress recorded) const {
  const Span &span = *std::ranges::upper_bound(spans_, recorded, {},
                                               [](const Span &each) { return each.recorded.end; });
  return span.place + (recorded - span.recorded.begin);
}

bool Placement::hasMovedAny() const {
  return llvm::any_of(spans_, [](const Span &span) { return span.place != span.recorded.begin; });
}

} // namespace ferry::record

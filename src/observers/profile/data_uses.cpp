#include "observers/profile/data_uses.h"

#include "platform/signals.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::profile {

bool Cover::contains(HostRange range) const {
  auto found = byEnd_.upper_bound(range.begin);
  return found != byEnd_.end() && found->second.contains(range);
}

bool Cover::overlaps(HostRange range) const {
  auto found = byEnd_.upper_bound(range.begin);
  return found != byEnd_.end() && found->second.overlaps(range);
}

void Cover::add(HostRange range, size_t mostRanges) {
  if (contains(range))
    return;
  const SignalsHeld held;
  auto next = byEnd_.upper_bound(range.begin);
  if (byEnd_.size() >= mostRanges) {
    if (next == byEnd_.end())
      --next;
    range = range.hull(next->second);
  }
  for (; next != byEnd_.end() && next->second.overlaps(range); next = byEnd_.erase(next))
    range = range.hull(next->second);
  byEnd_.emplace(range.end, range);
}

void DataUses::note(HostRange range, DataUse use) {
  constexpr size_t kMostRanges = 4096;
  (use == DataUse::Restored ? restored_ : copiedBack_).add(range, kMostRanges);
}

DataUse DataUses::of(const Cover &data) const {
  auto meets = [&](const Cover &cover) {
    return llvm::any_of(data.ranges(), [&](auto &each) { return cover.overlaps(each.second); });
  };
  return meets(restored_)     ? DataUse::Restored
         : meets(copiedBack_) ? DataUse::CopiedBack
                              : DataUse::OnlySent;
}

} // namespace ferry::profile

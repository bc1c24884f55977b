#include "mapping/shadow_pointers.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

size_t ShadowPointers::firstEndingAfter(HostAddress address) const {
  auto isAnswer = [&](size_t index) {
    return index <= sorted_.size() && (index == 0 || sorted_[index - 1].cell.end <= address) &&
           (index == sorted_.size() || address < sorted_[index].cell.end);
  };
  if (isAnswer(hint_))
    return hint_;
  if (isAnswer(hint_ + 1))
    return ++hint_;
  const ShadowPointer *first = llvm::partition_point(
      sorted_, [&](const ShadowPointer &pointer) { return pointer.cell.end <= address; });
  return hint_ = first - sorted_.begin();
}

void ShadowPointers::set(const ShadowPointer &pointer) {
  constexpr size_t kMostToMove = 32;
  HostAddress cell = pointer.cell.begin;
  size_t index = firstEndingAfter(cell);
  if (index < sorted_.size() && sorted_[index].cell.begin == cell)
    sorted_[index] = pointer;
  else if (sorted_.size() - index > kMostToMove || stragglers_.contains(cell))
    stragglers_.insert_or_assign(cell, pointer);
  else
    sorted_.insert(sorted_.begin() + index, pointer);
}

const ShadowPointer *ShadowPointers::find(HostAddress cell) const {
  size_t index = firstEndingAfter(cell);
  if (index < sorted_.size() && sorted_[index].cell.begin == cell)
    return &sorted_[index];
  auto straggler = stragglers_.find(cell);
  return straggler == stragglers_.end() ? nullptr : &straggler->second;
}

void ShadowPointers::collect(HostRange range, llvm::SmallVectorImpl<ShadowPointer> &found) const {
  size_t start = found.size();
  for (size_t index = firstEndingAfter(range.begin);
       index < sorted_.size() && sorted_[index].cell.begin < range.end; ++index)
    found.push_back(sorted_[index]);
  if (stragglers_.empty())
    return;

  auto straggler = stragglers_.upper_bound(range.begin);
  if (straggler != stragglers_.begin() && std::prev(straggler)->second.cell.end > range.begin)
    --straggler;
  for (; straggler != stragglers_.end() && straggler->first < range.end; ++straggler)
    found.push_back(straggler->second);
  std::sort(found.begin() + start, found.end(),
            [](const auto &a, const auto &b) { return a.cell.begin < b.cell.begin; });
}

void ShadowPointers::clear() {
  constexpr size_t kMostToKeep = 1024; // Entries are reused, and never freed.
  if (sorted_.capacity() > kMostToKeep)
    decltype(sorted_)(std::move(sorted_));
  sorted_.clear();
  stragglers_.clear();
  hint_ = 0;
}

} // namespace ferry

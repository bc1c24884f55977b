#include "observers/check/byte_set.h"

#include <bit>
#include <functional>
#include <utility>

namespace ferry::check {
namespace {

uint8_t maskOf(HostRange range, HostAddress word) {
  const HostRange part = range.intersect(HostRange::ofSize(word, kWordSize));
  return part.empty() ? 0 : ((1U << part.size()) - 1) << (part.begin - word);
}

} // namespace

uint8_t ByteSet::maskAt(HostAddress word) const {
  if (masks_.empty())
    return isFull_ ? maskOf(range_, word) : 0;
  return indexOf(word) < masks_.size() ? masks_[indexOf(word)] : 0;
}

std::optional<HostAddress> ByteSet::firstIn(HostRange part) const {
  part = part.intersect(range_);
  if (part.empty() || masks_.empty())
    return isFull_ && !part.empty() ? std::optional(part.begin) : std::nullopt;
  const HostRange words = wordsOf(part);
  const auto limit = masks_.begin() + indexOf(words.end);
  for (auto at = masks_.begin() + indexOf(words.begin);
       (at = std::find_if(at, limit, std::identity())) != limit; ++at) {
    const HostAddress word = wordsOf(range_).begin + (at - masks_.begin()) * kWordSize;
    if (unsigned mask = *at & maskOf(part, word))
      return word + std::countr_zero(mask);
  }
  return std::nullopt;
}

std::optional<HostAddress> ByteSet::firstAlsoIn(const ByteSet &other) const {
  const HostRange both = range_.intersect(other.range_);
  if (masks_.empty() || other.masks_.empty()) {
    const ByteSet &plain = masks_.empty() ? *this : other;
    return plain.isFull_ ? (masks_.empty() ? other : *this).firstIn(both) : std::nullopt;
  }
  for (HostAddress word = wordsOf(both).begin; word < both.end; word = word + kWordSize)
    if (unsigned mask = maskAt(word) & other.maskAt(word))
      return word + std::countr_zero(mask);
  return std::nullopt;
}

HostRange ByteSet::hull() const {
  const std::optional<HostAddress> begin = first();
  if (!begin || masks_.empty())
    return begin ? range_ : HostRange();
  const auto last = std::find_if(masks_.rbegin(), masks_.rend(), std::identity());
  return {*begin,
          wordsOf(range_).begin + (masks_.rend() - last - 1) * kWordSize + std::bit_width(*last)};
}

uint8_t *ByteSet::masksFrom(HostAddress word) {
  if (masks_.empty()) {
    masks_.resize(wordsOf(range_).size() / kWordSize);
    if (std::exchange(isFull_, false))
      add(range_);
  }
  return masks_.data() + indexOf(word);
}

void ByteSet::add(HostRange part) {
  part = part.intersect(range_);
  for (HostAddress word = wordsOf(part).begin; word < part.end; word = word + kWordSize)
    *masksFrom(word) |= maskOf(part, word);
}

void ByteSet::removeWords(HostRange part) {
  part = part.intersect(range_);
  if (!part.empty() && (isFull_ || !masks_.empty()))
    std::fill_n(masksFrom(wordsOf(part).begin), wordsOf(part).size() / kWordSize, 0);
}

} // namespace ferry::check

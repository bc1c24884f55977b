// Some of the bytes of a range. It has a mask of eight bits for each aligned word.
#pragma once

#include "support/address.h"

#include <optional>
#include <vector>

namespace ferry::check {

inline constexpr size_t kWordSize = sizeof(uint64_t);

/// The whole words that `range` touches.
inline HostRange wordsOf(HostRange range) {
  return {HostAddress(range.begin.value() & -kWordSize),
          HostAddress((range.end.value() + kWordSize - 1) & -kWordSize)};
}

class ByteSet {
public:
  ByteSet() = default;
  /// These two take no memory until they are changed.
  static ByteSet noneOf(HostRange range) { return {range, false}; }
  static ByteSet allOf(HostRange range) { return {range, true}; }

  HostRange range() const { return range_; }
  size_t memory() const { return masks_.size(); }
  std::optional<HostAddress> firstIn(HostRange part) const;
  std::optional<HostAddress> first() const { return firstIn(range_); }
  std::optional<HostAddress> firstAlsoIn(const ByteSet &other) const;
  /// From its first byte to its last.
  HostRange hull() const;

  void add(HostRange part);
  /// Also removes the rest of the words that `part` touches. It allocates only for allOf().
  void removeWords(HostRange part);
  /// The masks, from that of the word at `word` on.
  uint8_t *masksFrom(HostAddress word);
  uint8_t maskAt(HostAddress word) const;

private:
  ByteSet(HostRange range, bool isFull) : range_(range), isFull_(isFull) {}
  size_t indexOf(HostAddress word) const { return (word - wordsOf(range_).begin) / kWordSize; }

  HostRange range_;
  /// What it is while it has no masks.
  bool isFull_ = false;
  std::vector<uint8_t> masks_;
};

} // namespace ferry::check

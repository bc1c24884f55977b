// Moves pointers along with the memory that they point to. A record does not say which words are
// pointers, so any aligned one with such a value is taken for one.
#pragma once

#include "support/address.h"

#include "llvm/ADT/ArrayRef.h"

#include <cstring>
#include <map>

namespace ferry::record {

/// Visits the aligned words of bytes that lie at `address`.
template <typename Visit>
void forEachWord(llvm::MutableArrayRef<uint8_t> bytes, DeviceAddress address, Visit visit) {
  for (size_t at = -address.value() % sizeof(uint64_t); at + sizeof(uint64_t) <= bytes.size();
       at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    visit(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

class Relocation {
public:
  void add(DeviceRange from, DeviceAddress to, llvm::ArrayRef<DeviceAddress> bases = {}) {
    moves_[from.begin] = {from.end, to - from.begin};
    for (DeviceAddress base : bases)
      bases_[base] = to - from.begin;
    isAny_ |= to != from.begin;
  }

  /// For the pointers into `from` that lead to nothing else that was added.
  void addImage(DeviceRange from, uintptr_t shift) {
    image_ = from;
    imageShift_ = shift;
    isAny_ |= shift != 0;
  }

  /// A pointer may be one past the end.
  void apply(uint64_t &word) const {
    if (!isAny_ || word == 0)
      return;
    const DeviceAddress address(word);
    const auto after = moves_.upper_bound(address);
    // A base may lie anywhere, also in a variable or an image that has moved by another distance.
    if (auto base = bases_.find(address); base != bases_.end())
      word += base->second;
    else if (after != moves_.begin() && address <= std::prev(after)->second.end)
      word += std::prev(after)->second.shift;
    else if (image_.contains(address))
      word += imageShift_;
  }
  void apply(llvm::MutableArrayRef<uint8_t> bytes, DeviceAddress address) const {
    if (isAny_)
      forEachWord(bytes, address, [&](uint64_t &word) { apply(word); });
  }

private:
  struct Move {
    DeviceAddress end;
    uintptr_t shift;
  };

  std::map<DeviceAddress, Move> moves_;
  std::map<DeviceAddress, uintptr_t> bases_;
  DeviceRange image_;
  uintptr_t imageShift_ = 0;
  bool isAny_ = false;
};

} // namespace ferry::record

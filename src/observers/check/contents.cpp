#include "observers/check/contents.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

namespace ferry::check {
namespace {

/// A bit for each byte in which the two differ.
uint8_t differingBytes(uint64_t a, uint64_t b) {
  constexpr uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f, kGatherHighBits = 0x0002040810204081;
  const uint64_t bits = a ^ b;
  return ((((bits & kLowBits) + kLowBits) | bits) & ~kLowBits) * kGatherHighBits >> 56;
}

} // namespace

Contents::Contents(HostRange home) : words_(wordsOf(home)), ignored_(ByteSet::noneOf(home)) {
  for (Copy &copy : sides_)
    copy = {std::vector<uint64_t>(words_.size() / kWordSize), ByteSet::noneOf(home)};
}

const std::byte *Contents::lastSeen(Side side, HostAddress address) const {
  return reinterpret_cast<const std::byte *>(sides_[std::to_underlying(side)].seen.data()) +
         (address - words_.begin);
}

bool Contents::adopt(Side side, HostRange part, Reader read) {
  return read(const_cast<std::byte *>(lastSeen(side, part.begin)), part);
}

void Contents::noteRewritten(Side side, HostRange bytes, bool isExact) {
  Copy &own = of(side), &other = of(side == Side::Host ? Side::Device : Side::Host);
  if (isExact)
    for (HostAddress byte = bytes.begin; byte < bytes.end; byte = byte + 1)
      if (auto one = HostRange::ofSize(byte, 1); other.newer.firstIn(one))
        own.newer.add(one);
  other.newer.removeWords(bytes);
}

void Contents::takeForHostChanges() {
  auto couldBePointer = [](uint64_t word) { return word >> 16 != 0 && word >> 56 == 0; };
  Copy &host = of(Side::Host);
  for (const auto &[at, ours, theirs] : llvm::enumerate(host.seen, of(Side::Device).seen))
    if (const HostAddress word = words_.begin + at * kWordSize;
        ours != theirs && !(couldBePointer(ours) && couldBePointer(theirs)))
      *host.newer.masksFrom(word) = differingBytes(ours, theirs) & ~ignored_.maskAt(word);
}

void Contents::takeForSent(HostRange part) {
  std::memcpy(const_cast<std::byte *>(lastSeen(Side::Host, part.begin)),
              lastSeen(Side::Device, part.begin), part.size());
}

void Contents::ignore(HostRange part) {
  ignored_.add(part);
  for (Copy &copy : sides_)
    copy.newer.removeWords(part);
}

Contents::Change Contents::look(Side side, HostRange part, Reader read, bool isOrderKnown) {
  constexpr size_t kPieceSize = 256UZ << 10;
  Copy &own = of(side), &other = of(side == Side::Host ? Side::Device : Side::Host);
  Change change{ByteSet::noneOf(part)};
  const HostRange words = part.empty() ? HostRange() : wordsOf(part);
  const auto now =
      std::make_unique_for_overwrite<uint64_t[]>(std::min(words.size(), kPieceSize) / kWordSize);
  for (HostAddress begin = words.begin; begin < words.end; begin = begin + kPieceSize) {
    const HostRange piece = words.intersect(HostRange::ofSize(begin, kPieceSize));
    const HostRange wanted = piece.intersect(part);
    const size_t count = piece.size() / kWordSize;
    uint64_t *seen = &own.seen[indexOf(begin)];
    now[0] = seen[0];
    now[count - 1] = seen[count - 1];
    if (!read(reinterpret_cast<std::byte *>(now.get()) + (wanted.begin - begin), wanted) ||
        std::memcmp(now.get(), seen, piece.size()) == 0)
      continue;

    const uint64_t *opposite = &other.seen[indexOf(begin)];
    const uint8_t *ignored = ignored_.memory() != 0 ? ignored_.masksFrom(begin) : nullptr;
    uint8_t *changes = change.bytes.masksFrom(begin);
    uint8_t *ownNewer = own.newer.masksFrom(begin), *otherNewer = other.newer.masksFrom(begin);
    for (size_t at = 0; at < count; ++at) {
      if (now[at] == seen[at])
        continue;
      const uint8_t heeded = ignored ? ~ignored[at] : 0xff;
      changes[at] = differingBytes(now[at], std::exchange(seen[at], now[at])) & heeded;
      if (unsigned lost = changes[at] & ownNewer[at]; lost != 0 && !change.overwritten)
        change.overwritten = begin + at * kWordSize + std::countr_zero(lost);
      const bool isInDoubt = !isOrderKnown && otherNewer[at] != 0;
      ownNewer[at] =
          isInDoubt ? 0 : (ownNewer[at] | changes[at]) & differingBytes(now[at], opposite[at]);
      otherNewer[at] = 0;
    }
  }
  return change;
}

} // namespace ferry::check

#include "observers/check/contents.h"

#include "platform/cpu/cpu.h"
#include "platform/signals.h"

#include <cstring>

namespace ferry::check {
namespace {

constexpr size_t kWordSize = sizeof kUnwritten;

/// The pattern for `size` bytes from `address`, at most a page.
const std::byte *patternAt(DeviceAddress address) {
  static constexpr auto kPattern = [] {
    std::array<uint32_t, kSmallPageSize / kWordSize + 1> words{};
    words.fill(kUnwritten);
    return words;
  }();
  return reinterpret_cast<const std::byte *>(kPattern.data()) + address.value() % kWordSize;
}

void fillPattern(std::byte *to, DeviceRange range) {
  for (size_t done = 0; done < range.size(); done += kSmallPageSize)
    std::memcpy(to + done, patternAt(range.begin), std::min(kSmallPageSize, range.size() - done));
}

std::optional<size_t> firstDifference(const std::byte *a, const std::byte *b, size_t size) {
  for (size_t done = 0; done < size; done += kSmallPageSize)
    if (size_t step = std::min(kSmallPageSize, size - done);
        std::memcmp(a + done, b + done, step) != 0)
      return std::mismatch(a + done, a + done + step, b + done).first - a;
  return std::nullopt;
}

std::optional<size_t> firstWritten(Bytes bytes, DeviceAddress address) {
  for (size_t done = 0; done < bytes.size(); done += kSmallPageSize)
    if (auto found = firstDifference(bytes.data() + done, patternAt(address),
                                     std::min(kSmallPageSize, bytes.size() - done)))
      return done + *found;
  return std::nullopt;
}

std::array<DeviceRange, 2> marginsOf(const Holding &holding) {
  DeviceRange pages = holding.isGuarded ? pagesOf(holding.range) : holding.range;
  return {{{pages.begin, holding.range.begin}, {holding.range.end, pages.end}}};
}

} // namespace

void markUnwritten(const Holding &holding) {
  for (DeviceRange margin : marginsOf(holding))
    fillPattern(margin.begin.pointer<std::byte>(), margin);
  if (!holding.isFollowed)
    return;
  DeviceRange range = holding.range;
  if (holding.memory->isInProcess)
    return fillPattern(range.begin.pointer<std::byte>(), range);
  std::vector<std::byte> pattern(range.size());
  fillPattern(pattern.data(), range);
  holding.memory->write(range, pattern.data());
}

Bytes deviceBytes(const Holding &holding, DeviceRange part, std::vector<std::byte> &buffer) {
  if (holding.memory->isInProcess)
    return {part.begin.pointer<std::byte>(), part.size()};
  buffer.resize(part.size());
  holding.memory->read(buffer.data(), part);
  return buffer;
}

std::optional<size_t> findUnwritten(Bytes bytes, DeviceAddress address, size_t words) {
  size_t skipped = std::min(bytes.size(), (kWordSize - address.value() % kWordSize) % kWordSize);
  static_assert(sizeof(wchar_t) == kWordSize, "wmemchr is the library's fast search for a word");
  std::wstring_view all(reinterpret_cast<const wchar_t *>(bytes.data() + skipped),
                        (bytes.size() - skipped) / kWordSize);
  if (HostAddress(all.data()).value() % kWordSize != 0)
    return std::nullopt;
  size_t found = all.find({reinterpret_cast<const wchar_t *>(patternAt({})), words});
  return found == std::wstring_view::npos ? std::nullopt
                                          : std::optional(skipped + found * kWordSize);
}

std::optional<DeviceAddress> findStrayWrite(const Holding &holding) {
  for (DeviceRange margin : marginsOf(holding))
    if (auto found =
            firstWritten({margin.begin.pointer<std::byte>(), margin.size()}, margin.begin)) {
      fillPattern(margin.begin.pointer<std::byte>(), margin);
      return margin.begin + *found;
    }
  return std::nullopt;
}

void noteSynced(Holding &holding, DeviceRange part, HostAddress source) {
  const auto *bytes = source.pointer<const std::byte>();
  if (part == holding.range)
    return holding.synced.assign(bytes, bytes + part.size());
  if (holding.synced.empty()) {
    holding.synced.resize(holding.range.size());
    fillPattern(holding.synced.data(), holding.range);
  }
  std::memcpy(holding.synced.data() + (part.begin - holding.range.begin), bytes, part.size());
}

std::optional<size_t> findHostChange(const Holding &holding, HostRange part) {
  if (!holding.isFollowed || !holding.mirrorsHost || holding.synced.empty())
    return std::nullopt;
  const auto *host = holding.host.begin.pointer<const std::byte>();
  const std::byte *synced = holding.synced.data();
  size_t end = part.end - holding.host.begin;
  std::optional<size_t> change;
  // The program may have unmapped or protected its memory.
  surviveFaults([&] {
    for (size_t offset = part.begin - holding.host.begin; offset < end && !change;) {
      std::optional<size_t> found = firstDifference(host + offset, synced + offset, end - offset);
      if (!found)
        break;
      offset += *found;
      auto pointer = holding.attachedOffsets.upper_bound(offset);
      size_t word = offset - std::min(offset, (holding.range.begin.value() + offset) % kWordSize);
      Bytes rest(synced + word, end - word);
      size_t unwritten = firstWritten(rest, holding.range.begin + word).value_or(rest.size());
      if (pointer != holding.attachedOffsets.begin() &&
          offset < *std::prev(pointer) + sizeof(void *))
        offset = *std::prev(pointer) + sizeof(void *);
      else if (word + unwritten > offset)
        offset = word + unwritten;
      else
        change = offset;
    }
  });
  return change;
}

bool hasDeviceChanged(const Holding &holding) {
  std::vector<std::byte> buffer;
  Bytes now = deviceBytes(holding, holding.range, buffer);
  auto differs = [&](size_t begin, size_t end) {
    if (begin >= end)
      return false;
    if (holding.synced.empty())
      return firstWritten(now.slice(begin, end - begin), holding.range.begin + begin).has_value();
    return std::memcmp(now.data() + begin, holding.synced.data() + begin, end - begin) != 0;
  };
  size_t cursor = 0;
  for (size_t pointer : holding.attachedOffsets) {
    if (differs(cursor, pointer))
      return true;
    cursor = pointer + sizeof(void *);
  }
  return differs(cursor, now.size());
}

} // namespace ferry::check

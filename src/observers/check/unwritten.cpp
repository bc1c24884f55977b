#include "observers/check/unwritten.h"

#include "platform/cpu/cpu.h"

#include <cstring>

namespace ferry::check {
namespace {

constexpr size_t kPatternSize = sizeof kUnwritten;

/// The pattern for `size` bytes from `address`, at most a page.
const std::byte *patternAt(DeviceAddress address) {
  static constexpr auto kPattern = [] {
    std::array<uint32_t, kSmallPageSize / kPatternSize + 1> words{};
    words.fill(kUnwritten);
    return words;
  }();
  return reinterpret_cast<const std::byte *>(kPattern.data()) + address.value() % kPatternSize;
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

void markMargins(const Holding &holding) {
  for (DeviceRange margin : marginsOf(holding))
    fillPattern(margin.begin.pointer<std::byte>(), margin);
}

void markUnwritten(const Holding &holding) {
  DeviceRange range = holding.range;
  if (holding.memory->isInProcess)
    return fillPattern(range.begin.pointer<std::byte>(), range);
  std::vector<std::byte> pattern(range.size());
  fillPattern(pattern.data(), range);
  holding.memory->write(range, pattern.data());
}

std::optional<size_t> findUnwritten(Bytes bytes, DeviceAddress address, size_t words) {
  size_t skipped =
      std::min(bytes.size(), (kPatternSize - address.value() % kPatternSize) % kPatternSize);
  static_assert(sizeof(wchar_t) == kPatternSize, "wmemchr is the library's fast search for a word");
  std::wstring_view all(reinterpret_cast<const wchar_t *>(bytes.data() + skipped),
                        (bytes.size() - skipped) / kPatternSize);
  if (HostAddress(all.data()).value() % kPatternSize != 0)
    return std::nullopt;
  size_t found = all.find({reinterpret_cast<const wchar_t *>(patternAt({})), words});
  return found == std::wstring_view::npos ? std::nullopt
                                          : std::optional(skipped + found * kPatternSize);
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

} // namespace ferry::check

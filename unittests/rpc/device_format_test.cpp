#include "plugins/common/rpc/device_format.h"

#include <gtest/gtest.h>

namespace ferry {
namespace {

/// A kernel's variadic arguments.
template <typename... Values> std::string varargs(bool isPacked, Values... values) {
  std::string bytes;
  [[maybe_unused]] auto append = [&](auto value) {
    while (!isPacked && bytes.size() % sizeof(value) != 0)
      bytes += '?';
    bytes.append(reinterpret_cast<char *>(&value), sizeof(value));
  };
  (append(values), ...);
  return bytes;
}

/// Renders in both layouts, which must agree.
template <typename... Values> std::string rendered(const char *text, Values... values) {
  std::string results[2];
  for (bool isPacked : {false, true}) {
    DeviceFormat format(text, isPacked ? VarargLayout::Packed : VarargLayout::Aligned);
    std::string arguments = varargs(isPacked, values...);
    EXPECT_EQ(format.argumentBytes(), arguments.size()) << text;
    std::vector<std::string> strings;
    for (uint64_t address : format.stringAddresses(arguments))
      strings.emplace_back(reinterpret_cast<const char *>(address));
    results[isPacked] = format.render(arguments, strings).value_or("failed");
  }
  EXPECT_EQ(results[0], results[1]) << text;
  return results[0];
}

TEST(DeviceFormat, Integers) {
  EXPECT_EQ(rendered("%d %ld %i|%+5d|%-5u|%05x|%#llo", -1, -5000000000L, 7, 3, 4, 255, 8LL),
            "-1 -5000000000 7|   +3|4    |000ff|010");
  EXPECT_EQ(rendered("%hhd %hhu %hd %hX %u", 255, 257, 65535, -1, -1), "-1 1 -1 FFFF 4294967295");
  EXPECT_EQ(rendered("%zu %td %jd %w8d %wf64u %#b %.3d", 1UL, -2L, 3L, 128, 1UL << 40, 5, 7),
            "1 -2 3 -128 1099511627776 0b101 007");
}

TEST(DeviceFormat, FloatsCharactersAndPointers) {
  EXPECT_EQ(rendered("%c %f %.1e %G %a %Lf %lf", 'x' + 0, 1.5, 250.0, 1e-10, 1.0, 2.0, 3.0),
            "x 1.500000 2.5e+02 1E-10 0x1p+0 2.000000 3.000000");
  EXPECT_EQ(rendered("%3c%lc %p.", 'a' + 0, L'b', 0x10UL), "  ab 0x10.");
  EXPECT_EQ(rendered("a%n", 0x20UL), "failed");
  EXPECT_EQ(rendered("%ls", L"wide"), "failed");
  EXPECT_EQ(rendered("a%cb", 0), std::string("a\0b", 3));
}

TEST(DeviceFormat, NullStringsDoNotShiftTheOthers) {
  EXPECT_EQ(rendered("%s %s %-4s|%.2s", "one", 0UL, "ab", "xyz"), "one (null) ab  |xy");
}

TEST(DeviceFormat, StarsAndPositions) {
  EXPECT_EQ(rendered("%*d|%*d|%.*f|%.*s", 4, 1, -3, 2, 1, 0.25, -1, "all"), "   1|2  |0.2|all");
  EXPECT_EQ(rendered("%3$s %1$d %2$*1$.1f %3$s", 5, 1.5, "x"), "x 5   1.5 x");
}

TEST(DeviceFormat, MalformedTextIsPrintedAsItStands) {
  EXPECT_EQ(rendered("100%% %y %0$d %-5"), "100% %y %0$d %-5");
  EXPECT_EQ(rendered("%"), "%");
  EXPECT_EQ(rendered(""), "");
}

} // namespace
} // namespace ferry

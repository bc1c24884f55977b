// Text: location strings, settings, and the formats that kernels pass to printf. The first
// character says which.
#include "fuzzers.h"
#include "plugins/common/rpc/device_format.h"
#include "support/settings.h"
#include "support/source_location.h"

#include "llvm/ADT/StringExtras.h"

namespace ferry::fuzz {
namespace {

const char *terminatedCopy(llvm::StringRef input) {
  return copyToPageEnd(input.str() + '\0').data();
}

void checkLocation(llvm::StringRef input) {
  const char *copy = terminatedCopy(input);
  for (SourceLocation location :
       {SourceLocation::ofConstruct(copy), SourceLocation::ofVariable(copy)})
    for (llvm::StringRef part : {location.name, location.file})
      FUZZ_CHECK(part == "unknown" || isPartOf(part, copy));
  FUZZ_CHECK(!describeVariable(copy).empty() && describePlace(copy).starts_with("at "));
}

void checkSetting(llvm::StringRef input) {
  const char *environment[] = {terminatedCopy(input), nullptr};
  size_t complaints = 0;
  Settings values = readSettings(environment, [&](llvm::StringRef complaint) {
    FUZZ_CHECK(complaint.contains(llvm::StringRef(environment[0]).split('=').first));
    ++complaints;
  });
  FUZZ_CHECK(complaints <= 1);
  FUZZ_CHECK(values.hsaQueueCount != 0 && values.minThreadsForLowTripCount != 0);
}

/// A field is as wide as the kernel asks, up to printf's own 2 GiB.
bool asksForWideField(llvm::StringRef pattern) {
  constexpr size_t kMostDigits = 4;
  size_t digits = 0;
  return llvm::any_of(pattern, [&](char each) {
    digits = llvm::isDigit(each) ? digits + 1 : 0;
    return digits > kMostDigits;
  });
}

void checkFormat(llvm::StringRef input, VarargLayout layout) {
  DeviceFormat pattern(copyToPageEnd(input), layout);
  if (asksForWideField(input))
    return;
  // Small numbers, as any of them may be a width, and fewer than a long format needs.
  constexpr int32_t kValues[] = {7, 0, -3, -1, 'x', 0, 0, 0, 300, 1, 0, 2};
  llvm::StringRef arguments(reinterpret_cast<const char *>(kValues), sizeof kValues);
  std::vector<std::string> strings(pattern.stringAddresses(arguments).size(), "%s%n");
  std::optional<std::string> printed = pattern.render(arguments, strings);
  if (!input.contains('%'))
    FUZZ_CHECK(printed == input.split('\0').first.str());
}

} // namespace

void text(llvm::StringRef input) {
  if (input.consume_front("L"))
    checkLocation(input);
  else if (input.consume_front("S"))
    checkSetting(input);
  else
    checkFormat(input, input.starts_with("P") ? VarargLayout::Packed : VarargLayout::Aligned);
}

} // namespace ferry::fuzz

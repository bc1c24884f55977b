#include "support/address.h"

#include "support/error.h"

#include "llvm/ADT/StringExtras.h"

#include <array>

namespace ferry {

std::string hex(uintptr_t value) { return "0x" + llvm::utohexstr(value, /*LowerCase=*/true, 16); }

std::string readableSize(uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024)
    return format("{0} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return format("{0:f1} {1}", amount, kUnits[unit]);
}

} // namespace ferry

// What one process measured, as it is printed, saved and read back. All text is valid UTF-8.
#pragma once

#include "support/text.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ferry::profile {

/// Sums stop at the largest value, so that no file can make them wrap.
struct Tally {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t nanoseconds = 0;

  Tally &operator+=(const Tally &other) {
    count = llvm::SaturatingAdd(count, other.count);
    bytes = llvm::SaturatingAdd(bytes, other.bytes);
    nanoseconds = llvm::SaturatingAdd(nanoseconds, other.nanoseconds);
    return *this;
  }
};

enum class WasteKind : uint8_t {
  SentAgain,  ///< An upload of what the last upload had left on the device.
  RoundTrip,  ///< An upload of what had just been downloaded.
  CopiedBack, ///< A download that changed nothing on the host.
  Churn,      ///< An allocation of what had been freed before.
};
inline constexpr size_t kWasteKindCount = 4;

/// One variable's waste of one kind, at one line.
struct WasteKey {
  WasteKind kind = WasteKind::SentAgain;
  /// Empty without debug information, and for a routine; then `size` tells variables apart.
  std::string variable;
  uint64_t size = 0;

  auto operator<=>(const WasteKey &) const = default;
};

/// What else happens to a variable's data anywhere in the run, which decides what advice is safe.
/// Each asks for more care than the one before.
enum class DataUse : uint8_t {
  OnlySent,
  CopiedBack,
  /// A kernel changes it, and the host then sends the old values again.
  Restored,
};

struct Waste {
  Tally wasted;
  /// How many of the wasted were checked in full. The others lie between two that were.
  uint64_t proven = 0;
  /// All the variable's copies in that direction, or allocations, at that line.
  uint64_t outOf = 0;
  DataUse use = DataUse::OnlySent;
};

/// Without debug information `file` is "module+0xOFFSET", and `line` is 0.
struct Place {
  std::string file;
  uint64_t line = 0;
  /// "target", "enter data", "exit data", "update" or "routine".
  std::string construct;

  auto operator<=>(const Place &) const = default;
};

struct Costs {
  /// A launch's time is the kernel's own, on the device's clock.
  Tally launches, toDevice, fromDevice, onDevice, allocations;
  /// The most that a launch has had. 0 if that is not known.
  uint64_t teams = 0, threads = 0;

  Costs &operator+=(const Costs &other);
  uint64_t copyNanoseconds() const;
  uint64_t nanoseconds() const;
};

struct Line {
  std::string function;
  Costs costs;
  std::map<WasteKey, Waste> waste;

  Line &operator+=(const Line &other);
};

using Lines = std::map<Place, Line>;

struct Profile {
  std::string run;
  std::string program;
  std::string host;
  uint64_t process = 0;
  std::optional<uint64_t> rank;
  std::optional<uint64_t> rankCount;
  /// "exit", "a fatal error", or a signal's name.
  std::string ending;
  uint64_t nanoseconds = 0;
  std::vector<std::string> devices;
  Lines lines;
};

Costs totalOf(const Lines &lines);

} // namespace ferry::profile

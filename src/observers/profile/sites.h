// The running totals of each place in the program. It copies all text, since a library may be
// unloaded before the report. Its size follows the program's code, not the length of the run.
// The profiler's lock guards it. Sites and variables never move or go away. A signal handler may
// call exit() at any time, so no handler runs while its structure changes.
#pragma once

#include "activity/construct.h"
#include "observers/profile/data_uses.h"

#include "llvm/ADT/DenseMap.h"

#include <array>

namespace ferry::profile {

/// Whether one copy was wasted.
enum class Verdict : uint8_t { Needed, Unchecked, Wasted };

/// An unchecked copy counts as waste only if the checks on both sides of it found waste. The last
/// check stands for all that follow it.
class Evidence {
public:
  void add(Verdict verdict, const Tally &cost);
  Waste result() const;

private:
  Waste waste_;
  Tally sinceLastCheck_;
  bool wasLastWasted_ = false;
};

struct Variable {
  /// Empty, or a JSON string with its quotes.
  std::string quotedName;
  uint64_t uploads = 0, downloads = 0, allocations = 0;
  std::array<Evidence, kWasteKindCount> evidence;
  /// The host memory of its wasted copies.
  Cover data;

  Evidence &operator[](WasteKind kind) { return evidence[std::to_underlying(kind)]; }
};

/// Where flang's debug information has a construct's file.
struct CodeOffset {
  std::string module;
  uint64_t offset;
};

struct Site {
  const Place *place = nullptr;
  std::optional<CodeOffset> fortranCode;
  std::string function;
  uint64_t kernelLine = 0;
  /// "file:line" as a JSON string with its quotes.
  std::string quotedLabel;
  Costs costs;
  /// By name, or if there is none by size.
  std::map<std::pair<std::string, uint64_t>, Variable> variables;
};

class Sites {
public:
  /// Null if the construct has not been seen since the last library was unloaded.
  Site *find(const Construct &construct) const { return known_.lookup(keyOf(construct)); }
  /// It calls the dynamic loader, and needs no lock.
  static std::pair<Place, std::optional<CodeOffset>> placeOf(const Construct &construct);
  Site &add(const Construct &construct, Place place, std::optional<CodeOffset> fortranCode);

  Variable &variable(Site &site, const char *name, uint64_t size);
  /// Without debug information, a kernel's name still holds its function and line.
  static void nameAfterKernel(Site &site, llvm::StringRef kernel);

  /// The same addresses may soon hold another library's strings.
  void forgetAddresses();
  void zeroTotals();

  Lines lines() const;

  DataUses uses;

private:
  using Key = std::tuple<const void *, const void *, unsigned>;
  static Key keyOf(const Construct &construct) {
    return {construct.location, construct.returnAddress, static_cast<unsigned>(construct.kind)};
  }

  std::map<const Site *, Place> fortranPlaces() const;

  std::map<Place, Site> sites_;
  llvm::DenseMap<Key, Site *> known_;
  llvm::DenseMap<std::pair<Site *, const char *>, Variable *> namedVariables_;
};

} // namespace ferry::profile

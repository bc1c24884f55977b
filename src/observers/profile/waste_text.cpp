// Turns waste into findings: one for each line and kind, with its variables and the remedy.
#include "observers/profile/report_text.h"
#include "observers/profile/text_table.h"
#include "support/address.h"
#include "support/error.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace ferry::profile {
namespace {

constexpr size_t kFindingsAtExit = 8;

struct Finding {
  const Place *place = nullptr;
  WasteKind kind = WasteKind::SentAgain;
  Tally wasted;
  std::vector<std::string> details;
  std::vector<std::string> names;
  std::map<DataUse, std::vector<std::string>> namesByUse;
  /// No copy of its variables was of use, but for a first upload.
  bool isAlways = true;
};

void addToFinding(Finding &finding, const WasteKey &key, const Waste &waste) {
  finding.wasted += waste.wasted;
  bool needsFirst = key.kind != WasteKind::CopiedBack;
  finding.isAlways &= waste.wasted.count >= waste.outOf - needsFirst;
  std::string name = key.variable.empty() ? "..." : printable(key.variable);
  if (!llvm::is_contained(llvm::ArrayRef(finding.names).take_back(), name))
    finding.names.push_back(name);
  if (auto &alike = finding.namesByUse[waste.use]; alike.empty() || alike.back() != name)
    alike.push_back(name);
  std::string detail =
      format("{0}: {1} of {2} times, {3}",
             key.variable.empty() ? "a block of " + readableSize(key.size) : format("'{0}'", name),
             waste.wasted.count, waste.outOf, readableSize(waste.wasted.bytes));
  if (waste.proven < waste.wasted.count)
    detail += format(" (estimated; {0} were compared in full)", waste.proven);
  finding.details.push_back(std::move(detail));
}

/// Keeping a variable on the device also ends its churn, so that needs no finding of its own.
Finding *findingThatCures(WasteKey churn, const Line &line, std::map<WasteKind, Finding> &found) {
  for (WasteKind kind : {WasteKind::RoundTrip, WasteKind::SentAgain}) {
    churn.kind = kind;
    if (line.waste.contains(churn))
      return &found[kind];
  }
  return nullptr;
}

std::map<WasteKind, Finding> findingsAt(const Place &place, const Line &line) {
  std::map<WasteKind, Finding> found;
  for (const auto &[key, waste] : line.waste) {
    bool isChurn = key.kind == WasteKind::Churn && place.construct != "routine";
    if (Finding *cure = isChurn ? findingThatCures(key, line, found) : nullptr) {
      cure->wasted += Tally{.nanoseconds = waste.wasted.nanoseconds};
      continue;
    }
    Finding &finding = found[key.kind];
    finding.place = &place;
    finding.kind = key.kind;
    addToFinding(finding, key, waste);
  }
  return found;
}

/// A data region silences every map inside it, also those of other lines. So it must do all that
/// any of them does.
const char *remedyByDataRegion(DataUse use) {
  switch (use) {
  case DataUse::OnlySent:
    return "put 'target data map(to: {0})' around the loop, with no 'always' inside, and "
           "'target update to({0})' after any change by the host";
  case DataUse::CopiedBack:
    return "put 'target data map(tofrom: {0})' around the loop, with 'target update from' where "
           "the "
           "host reads the data inside, and 'target update to' after it changes it";
  case DataUse::Restored:
    return "put 'target data map(alloc: {0})' around the loop, add 'always' to every map inside, "
           "and leave it out only where the data has not changed on either side since its last "
           "copy";
  }
  return "";
}

/// Null if the remedy is a data region.
const char *remedyPattern(const Finding &finding) {
  constexpr const char *kUpdateOnChange =
      "keep the data mapped, and run 'target update to({0})' only after the host changes it";
  llvm::StringRef construct = finding.place->construct;
  if (construct == "routine")
    return finding.kind == WasteKind::Churn
               ? "call omp_target_alloc once before the loop, and omp_target_free after it"
               : "call omp_target_memcpy only when its source has changed";
  switch (finding.kind) {
  case WasteKind::SentAgain:
    if (construct == "update")
      return kUpdateOnChange;
    return nullptr;
  case WasteKind::RoundTrip:
    if (construct == "update")
      return kUpdateOnChange;
    return nullptr;
  case WasteKind::CopiedBack:
    if (construct == "update")
      return "run 'target update from({0})' only after a kernel changes the data";
    if (finding.isAlways)
      return construct == "target" ? "use 'map(to: {0})' if the kernel only reads the data"
                                   : "use 'map(to: {0})' or 'map(release: {0})' instead of 'from' "
                                     "if kernels only read the data";
    return nullptr;
  case WasteKind::Churn:
    return "put 'target data map(alloc: {0})' around the loop, and add 'always' to the maps "
           "inside, so that they still copy";
  }
  return "";
}

std::string describeFinding(const Finding &finding, const std::string &label) {
  constexpr std::array<const char *, kWasteKindCount> kTitles{
      "unchanged data sent again", "round trip: data copied back, then sent again unchanged",
      "unchanged data copied back", "allocation churn: memory freed, then allocated again"};
  std::string text = format("  {0} to win at {1}: {2}\n", readableTime(finding.wasted.nanoseconds),
                            label, kTitles[static_cast<size_t>(finding.kind)]);
  for (const std::string &detail : finding.details)
    text += format("      {0}\n", detail);
  auto addFix = [&](const char *pattern, llvm::ArrayRef<std::string> names) {
    text += format("    fix: {0}\n", format(pattern, llvm::join(names, ", ")));
  };
  if (const char *pattern = remedyPattern(finding))
    addFix(pattern, finding.names);
  else
    for (const auto &[use, names] : finding.namesByUse)
      addFix(remedyByDataRegion(
                 finding.kind == WasteKind::SentAgain ? use : std::max(use, DataUse::CopiedBack)),
             names);
  return text;
}

} // namespace

std::string describeWaste(const Lines &lines, Detail detail) {
  std::multimap<uint64_t, Finding, std::greater<>> findings;
  Tally total;
  for (const auto &[place, line] : lines)
    for (auto &[kind, finding] : findingsAt(place, line)) {
      total += finding.wasted;
      findings.emplace(finding.wasted.nanoseconds, std::move(finding));
    }
  if (findings.empty())
    return lines.empty() ? "" : "ferry: waste: none found\n";

  std::string text = format("ferry: waste: {0} to win\n", readableTime(total.nanoseconds));
  std::map<Place, std::string> labels = labelPlaces(lines);
  size_t shown = 0;
  for (const auto &[time, finding] : findings) {
    if (detail == Detail::Largest && shown++ == kFindingsAtExit)
      return text + format("  {0} smaller findings are left out; 'ferry report' prints them all "
                           "from a profile saved with --json.\n",
                           findings.size() - kFindingsAtExit);
    text += describeFinding(finding, labels[*finding.place]);
  }
  return text;
}

} // namespace ferry::profile

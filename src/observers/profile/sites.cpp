#include "observers/profile/sites.h"

#include "platform/module.h"
#include "platform/signals.h"
#include "platform/source_lines.h"
#include "support/error.h"
#include "support/source_location.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/Path.h"

#include <cerrno>

namespace ferry::profile {
namespace {

/// A program can make endlessly many of these, as it can of library names. The rest share one.
constexpr size_t kMostUnnamedVariables = 64;
constexpr size_t kMostSites = 65536;

/// Waste that happens less often is how programs start and end.
constexpr std::array<uint64_t, kWasteKindCount> kLeastReported{2, 2, 2, 16};

void addWaste(Line &line, WasteKey key, const Variable &variable, DataUse use) {
  const std::array<uint64_t, kWasteKindCount> outOf{variable.uploads, variable.uploads,
                                                    variable.downloads, variable.allocations};
  for (size_t kind = 0; kind < kWasteKindCount; ++kind) {
    Waste waste = variable.evidence[kind].result();
    waste.outOf = outOf[kind];
    waste.use = use;
    key.kind = static_cast<WasteKind>(kind);
    if (waste.proven >= kLeastReported[kind])
      line.waste[key] = waste;
  }
}

} // namespace

void Evidence::add(Verdict verdict, const Tally &cost) {
  if (verdict == Verdict::Unchecked) {
    sinceLastCheck_ += cost;
    return;
  }
  if (verdict == Verdict::Wasted) {
    waste_ = result();
    waste_.wasted += cost;
    ++waste_.proven;
  }
  sinceLastCheck_ = {};
  wasLastWasted_ = verdict == Verdict::Wasted;
}

Waste Evidence::result() const {
  Waste waste = waste_;
  if (wasLastWasted_)
    waste.wasted += sinceLastCheck_;
  return waste;
}

std::pair<Place, std::optional<CodeOffset>> Sites::placeOf(const Construct &construct) {
  SourceLocation source = SourceLocation::ofConstruct(construct.location);
  Place place{validText(source.file), source.line, nameOf(construct.kind)};
  if (source.isKnown() && !source.lacksFile())
    return {place, std::nullopt};
  // One byte back is inside the call, where addr2line gives its line.
  HostAddress call = HostAddress(construct.returnAddress) - 1;
  Module module = moduleOf(call.pointer());
  if (module.memory.empty())
    return {place, std::nullopt};
  const CodeOffset code{module.path, call.value() - module.loadBias};
  llvm::StringRef path = module.isProgram ? program_invocation_name : module.path;
  place.file = validText(source.lacksFile()
                             ? source.name.str()
                             : format("{0}+{1:x}", llvm::sys::path::filename(path), code.offset));
  // flang names a region's variables even where it does not say where the region is.
  const bool isFortran = source.lacksFile() || construct.arguments.names;
  return {place, isFortran ? std::optional(code) : std::nullopt};
}

Site &Sites::add(const Construct &construct, Place place, std::optional<CodeOffset> fortranCode) {
  const SignalsHeld held;
  if (sites_.size() >= kMostSites && !sites_.contains(place))
    place = {"other", 0, place.construct};
  auto [entry, isNew] = sites_.try_emplace(std::move(place));
  auto &[key, site] = *entry;
  if (isNew) {
    site.place = &key;
    site.fortranCode = std::move(fortranCode);
    site.quotedLabel = jsonString(llvm::sys::path::filename(key.file).str() +
                                  (key.line == 0 ? "" : format(":{0}", key.line)));
    if (key.line != 0)
      site.function = validText(SourceLocation::ofConstruct(construct.location).name);
  }
  if (known_.size() >= kMostSites)
    forgetAddresses();
  known_[keyOf(construct)] = &site;
  return site;
}

Variable &Sites::variable(Site &site, const char *name, uint64_t size) {
  if (Variable *known = name ? namedVariables_.lookup({&site, name}) : nullptr)
    return *known;
  if (llvm::StringRef text = SourceLocation::ofVariable(name).name; text != "unknown") {
    const SignalsHeld held;
    Variable &variable = site.variables[{validText(text), 0}];
    variable.quotedName = jsonString(text);
    return *(namedVariables_[{&site, name}] = &variable);
  }
  if (site.variables.size() >= kMostUnnamedVariables && !site.variables.contains({"", size}))
    size = 0;
  if (auto known = site.variables.find({"", size}); known != site.variables.end())
    return known->second;
  const SignalsHeld held;
  return site.variables[{"", size}];
}

void Sites::nameAfterKernel(Site &site, llvm::StringRef kernel) {
  if (!site.function.empty())
    return;
  const SignalsHeld held;
  std::optional<RegionName> region = RegionName::ofKernel(kernel);
  if (!region) {
    site.function = validText(kernel);
    return;
  }
  const std::string &name = region->function;
  region->line.getAsInteger(10, site.kernelLine);
  site.function =
      validText(format("{0}, line {1}", name.substr(0, name.find('(', 1)), region->line));
}

void Sites::forgetAddresses() {
  known_.clear();
  namedVariables_.clear();
}

void Sites::zeroTotals() {
  for (auto &[place, site] : sites_) {
    site.costs = {};
    for (auto &[key, variable] : site.variables)
      variable = {.quotedName = variable.quotedName};
  }
}

std::map<const Site *, Place> Sites::fortranPlaces() const {
  std::map<std::string, std::vector<const Site *>> byModule;
  for (const auto &[place, site] : sites_)
    if (site.fortranCode)
      byModule[site.fortranCode->module].push_back(&site);
  std::map<const Site *, Place> places;
  for (const auto &[module, sites] : byModule) {
    const auto offsets =
        llvm::map_to_vector(sites, [](const Site *site) { return site->fortranCode->offset; });
    for (auto [site, found] : llvm::zip(sites, findSourceLines(module, offsets)))
      if (const SourceLine &source = found.front(); source.line != 0)
        places[site] = {validText(source.file),
                        site->place->line != 0  ? site->place->line
                        : site->kernelLine != 0 ? site->kernelLine
                                                : source.line,
                        site->place->construct};
  }
  return places;
}

Lines Sites::lines() const {
  const std::map<const Site *, Place> better = fortranPlaces();
  Lines lines;
  for (const auto &[place, site] : sites_) {
    const Costs &costs = site.costs;
    if (costs.launches.count + costs.allocations.count + costs.copyNanoseconds() == 0)
      continue;
    Line line{site.function, costs, {}};
    for (const auto &[key, variable] : site.variables)
      addWaste(line, {.variable = key.first, .size = key.second}, variable, uses.of(variable.data));
    const auto found = better.find(&site);
    lines[found == better.end() ? place : found->second] += line;
  }
  return lines;
}

} // namespace ferry::profile

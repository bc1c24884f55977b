#include "observers/record/selection.h"

#include "support/message.h"
#include "support/settings.h"
#include "support/source_location.h"
#include "support/text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ferry::record {
namespace {

/// The pattern may have a folder before the file, and a line and a column behind it.
bool isMatch(llvm::StringRef pattern, const Construct &construct, const Kernel &kernel) {
  const std::optional<RegionName> region = RegionName::ofKernel(kernel.name());
  llvm::StringRef name = pattern.substr(pattern.rfind('/') + 1), line;
  for (auto [head, number] = name.rsplit(':');
       !number.empty() && llvm::all_of(number, llvm::isDigit);
       std::tie(head, number) = name.rsplit(':'))
    std::tie(name, line) = std::pair(head, number);
  const std::string place = placeOf(construct, kernel);
  if (!line.empty() && line != llvm::StringRef(place).rsplit(':').second)
    return false;
  const std::string anywhere = format("*{0}*", name);
  return matches(anywhere, place) || matches(anywhere, kernel.name()) ||
         (region && matches(anywhere, region->function));
}

} // namespace

std::string placeOf(const Construct &construct, const Kernel &kernel) {
  const SourceLocation source = SourceLocation::ofConstruct(construct.location);
  if (source.isKnown() && !source.lacksFile())
    return format("{0}:{1}", llvm::sys::path::filename(source.file), source.line);
  const std::optional<RegionName> region = RegionName::ofKernel(kernel.name());
  return region ? format("{0}:{1}", region->function.substr(0, region->function.find('(', 1)),
                         region->line)
                : kernel.name();
}

bool Selection::takes(const Construct &construct, const Kernel &kernel) {
  Launches &launches = byKernel_[kernel.name()];
  if (launches.count == 0)
    launches = {placeOf(construct, kernel), isMatch(settings().recordKernel, construct, kernel)};
  const bool isTaken = ++launches.count == settings().recordLaunch && launches.isMatch;
  hasTaken_ |= isTaken;
  return isTaken;
}

std::string Selection::whyNoneIsTaken() const {
  if (hasTaken_ || byKernel_.empty())
    return {};
  constexpr size_t kMostListed = 10;
  uint64_t mostLaunches = 0;
  std::set<std::string> places;
  for (const Launches &each : llvm::make_second_range(byKernel_)) {
    mostLaunches = std::max(mostLaunches, each.isMatch ? each.count : 0);
    places.insert(each.place);
  }
  if (mostLaunches != 0)
    return format(
        "nothing is recorded: launch {0} was asked for, and no such kernel had more than {1}",
        settings().recordLaunch, mostLaunches);
  return format("nothing is recorded: '{0}' matches none of the kernels that ran, at {1}{2}",
                printable(settings().recordKernel),
                llvm::join(places.begin(),
                           std::next(places.begin(), std::min(places.size(), kMostListed)), ", "),
                places.size() > kMostListed ? " and more" : "");
}

} // namespace ferry::record

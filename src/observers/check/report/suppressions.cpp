#include "observers/check/report/suppressions.h"

#include "support/text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace ferry::check {
namespace {

Expected<std::optional<Mistake>> kindNamed(llvm::StringRef given) {
  std::string name = given.trim(" \t[]").lower();
  std::ranges::replace(name, '_', '-');
  if (name == "*" || name == "all")
    return std::nullopt;
  const auto *found = llvm::find_if(kMistakeNames, [&](auto &each) { return each.name == name; });
  if (found != std::end(kMistakeNames))
    return Mistake(found - kMistakeNames);
  auto names = llvm::map_range(kMistakeNames, [](const MistakeName &each) { return each.name; });
  return makeError({ErrorCode::InvalidArgument,
                    format("'{0}' is no kind of finding", printable(given.take_front(60))),
                    {"a line is KIND:PATTERN, and the kinds are *, " + llvm::join(names, ", ")}});
}

/// All that a pattern may name.
std::vector<std::string> namesIn(const Finding &finding) {
  std::vector<std::string> names{finding.variable,
                                 finding.variable.substr(0, finding.variable.find_first_of("[("))};
  for (const CodePlace &place :
       llvm::concat<const CodePlace>(llvm::ArrayRef(finding.place), finding.stack)) {
    llvm::append_values(names, place.function, place.function.substr(0, place.function.find('(')),
                        place.describe());
    // With each number of its folders.
    for (llvm::StringRef file = place.file; !file.empty(); file = file.split('/').second)
      llvm::append_values(names, file.str(), format("{0}:{1}", file, place.line));
  }
  return names;
}

} // namespace

Expected<Suppressions> Suppressions::read(llvm::StringRef path) {
  Suppressions all;
  FERRY_TRY(forEachTypedLine(path, [&](llvm::StringRef line) -> Error {
    auto [name, pattern] = line.split(':');
    FERRY_TRY_ASSIGN(std::optional<Mistake> kind, kindNamed(name));
    pattern = pattern.trim().trim("'\"");
    if (pattern.empty() && line.contains(':'))
      return makeError(ErrorCode::InvalidArgument, "it has no pattern; '*' matches all");
    all.rules_.push_back({kind, pattern.empty() ? "*" : pattern.str()});
    return Error::success();
  }));
  return all;
}

bool Suppressions::covers(const Finding &finding) const {
  const std::vector<std::string> names = namesIn(finding);
  return llvm::any_of(rules_, [&](const Rule &rule) {
    return rule.kind.value_or(finding.kind) == finding.kind &&
           llvm::any_of(names, [&](const auto &name) { return matches(rule.pattern, name); });
  });
}

} // namespace ferry::check

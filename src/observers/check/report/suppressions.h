// The findings that a user has asked not to hear of. docs/debugging.md has the file's format.
#pragma once

#include "observers/check/report/finding.h"
#include "support/error.h"

namespace ferry::check {

class Suppressions {
public:
  static Expected<Suppressions> read(llvm::StringRef path);

  bool covers(const Finding &finding) const;

private:
  struct Rule {
    std::optional<Mistake> kind; ///< None stands for all.
    std::string pattern;
  };

  std::vector<Rule> rules_;
};

} // namespace ferry::check

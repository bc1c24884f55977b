// Findings in SARIF 2.1.0, which code hosts and editors show beside the source.
#pragma once

#include "observers/check/report/finding.h"

namespace ferry::check {

std::string sarifOf(llvm::ArrayRef<Finding> findings);

} // namespace ferry::check

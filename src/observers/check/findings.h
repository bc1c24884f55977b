// What the checker tells the user. Each kind of finding is printed once for each source line.
// The checker's lock guards it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <set>
#include <string>

namespace ferry::check {

enum class Finding : uint8_t {
  UnmappedData,
  OutsideSection,
  UseAfterFree,
  HostTouchesDevice,
  BadFree,
  KernelCrash,
  // The rest are warnings.
  MaybeUnmapped,
  StaleDeviceCopy,
  DroppedResults,
  UnwrittenRead,
  UnwrittenCopied,
  FreedWhileMapped,
  Leak,
};

class Findings {
public:
  /// `line` names the source line, and whatever else tells two findings on it apart.
  void report(Finding kind, llvm::StringRef line, llvm::StringRef message,
              llvm::ArrayRef<std::string> notes);

  /// Whether report() would print it. For findings that are costly to describe.
  bool isNew(Finding kind, llvm::StringRef line) const;

  bool hasErrors() const { return errors_ != 0; }
  void printSummary() const;
  /// A forked child answers only for its own findings.
  void forgetCounts() { errors_ = warnings_ = 0; }

private:
  std::set<std::pair<Finding, std::string>> reported_;
  size_t errors_ = 0;
  size_t warnings_ = 0;
};

} // namespace ferry::check

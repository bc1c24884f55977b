// What the checker tells the user. Each kind of finding is printed once for each source line.
// Thread-safe; the lock is a leaf.
#pragma once

#include "support/lock.h"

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
  bool isNew(Finding kind, llvm::StringRef line);

  bool hasErrors() const { return errors_ != 0; }
  void printSummary() const;
  /// A forked child answers only for its own findings.
  void forgetCounts() { errors_ = warnings_ = 0; }

private:
  Mutex mutex_;
  std::set<std::pair<Finding, std::string>> reported_ FERRY_GUARDED_BY(mutex_);
  std::atomic<size_t> errors_{0};
  std::atomic<size_t> warnings_{0};
};

/// "at file:line" for an instruction of the program, or else its module and offset. It runs
/// addr2line, so it is for findings only.
std::string describeCode(const void *instruction);
inline std::string describeCall(const void *returnAddress) {
  return describeCode(static_cast<const char *>(returnAddress) - 1);
}

/// From a fault handler: the faulting instruction, or if that is in the C library, the call of it.
const void *outsideCLibrary(const void *instruction);
bool isFerryCode(const void *instruction);

/// Whether the instruction, or any other address, belongs to an image on a CPU device.
bool isKernelCode(const void *instruction);

} // namespace ferry::check

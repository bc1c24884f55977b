// The Chrome trace. It is written as the run goes, so it takes a fixed amount of memory.
// The profiler's lock guards it.
#pragma once

#include "observers/profile/output_file.h"

#include "llvm/ADT/SmallString.h"

namespace ferry::profile {

/// One slice on the calling thread's track. Times are nanoseconds since the profile began.
struct Slice {
  const char *name;
  llvm::StringRef quotedLabel;
  uint64_t begin;
  uint64_t end;
  int32_t device;
  /// What `amount` is, if there is one.
  const char *amountName = nullptr;
  uint64_t amount = 0;
  llvm::StringRef quotedVariable;
};

class Trace {
public:
  explicit Trace(llvm::StringRef path) : file_(path) {}

  bool isOn() const { return file_.isWanted() && !isClosed_; }
  void add(const Slice &slice);
  void close();
  void restartInChild();

private:
  void open();

  OutputFile file_;
  llvm::SmallString<0> buffer_;
  int process_ = 0;
  bool isClosed_ = false;
};

} // namespace ferry::profile

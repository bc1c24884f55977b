// A file of results that no other process of the job overwrites.
//
// A rank's file has ".rankN" before the extension. If another live process has claimed the name, or
// an earlier one of the same run has written it, ".pidN" goes there too. The file is opened anew
// for each write, as programs change folder and close descriptors that are not theirs.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ferry {

class OutputFile {
public:
  /// Claims the name at once, before the program can start a child. Empty means no file.
  explicit OutputFile(llvm::StringRef wanted);

  /// False also after a failure, which is reported once.
  bool isWanted() const { return !path_.empty(); }
  const std::string &path() const { return path_; }
  uint64_t size() const { return size_; }

  /// The first call replaces what an earlier run left.
  void append(llvm::StringRef text);
  /// Unless it is a stream, the next append() replaces all.
  void rewind() { size_ = 0; }
  bool isStream() const { return isStream_; }

  /// Leaves the file to the parent, in a forked child.
  void takeOwnName();

private:
  bool claim();
  int openForAppend();
  void giveUp(std::error_code cause);

  std::string sharedPath_;
  std::string path_;
  uint64_t size_ = 0;
  /// A terminal, a pipe or /dev/null, which all processes write as it is named.
  bool isStream_ = false;
  bool isHeldOpen_ = false;
};

} // namespace ferry

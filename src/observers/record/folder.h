// A folder of records, which many processes may write at once. A file gets its name only when it is
// whole, and a launch's file only after all its pieces.
#pragma once

#include "observers/record/record.h"

namespace ferry::record {

class Folder {
public:
  explicit Folder(std::string path) : path_(std::move(path)) {}

  const std::string &path() const { return path_; }
  Error create() const;

  /// Returns its hash. Equal pieces are stored once.
  Expected<std::string> addPiece(llvm::ArrayRef<uint8_t> bytes) const;
  /// Returns its path. It never replaces another's.
  Expected<std::string> addRecord(const Record &record) const;
  Error replaceRecord(const std::string &path, const Record &record) const;

  /// Fails unless it has this size, and the hash that names it.
  Expected<std::vector<uint8_t>> readPiece(llvm::StringRef hash, size_t size) const;
  /// In the order of their files' names. It fails if there is none, or any cannot be read.
  Expected<std::vector<Record>> readRecords() const;

private:
  std::string path_;
};

} // namespace ferry::record

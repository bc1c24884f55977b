#include "observers/record/folder.h"

#include "support/text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <set>
#include <sys/resource.h>
#include <unistd.h>

namespace ferry::record {
namespace {

namespace fs = llvm::sys::fs;

std::string hashOf(llvm::ArrayRef<uint8_t> bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(bytes);
  return format("{0:x-16}{1:x-16}", hash.high64, hash.low64);
}

Error cannotWrite(llvm::StringRef folder, std::error_code cause) {
  return makeError(ErrorCode::InvalidArgument, "cannot write in '{0}': {1}", folder,
                   cause.message());
}

/// Writes a file of no lasting name, and has `name` give it one.
Error writeWhole(const std::string &folder, llvm::StringRef bytes,
                 llvm::function_ref<std::error_code(llvm::StringRef)> name) {
  // Writing past the limit would end the program with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur)
    return cannotWrite(folder, std::make_error_code(std::errc::file_too_large));
  int file = -1;
  llvm::SmallString<128> path;
  if (std::error_code cause = fs::createUniqueFile(folder + "/.part-%%%%%%%%%%%%", file, path))
    return cannotWrite(folder, cause);
  const llvm::scope_exit removal([&] { unlink(path.c_str()); });
  llvm::raw_fd_ostream out(file, true, true);
  out << bytes;
  out.close();
  std::error_code cause = out.error();
  out.clear_error();
  if (!cause)
    cause = name(path);
  return cause ? cannotWrite(folder, cause) : Error::success();
}

} // namespace

Error Folder::create() const {
  // It holds the program's code and data.
  std::error_code cause = fs::create_directories(path_, true, fs::owner_all);
  for (const char *part : {"/pieces", "/launches"})
    cause = cause ? cause : fs::create_directory(path_ + part);
  return cause ? cannotWrite(path_, cause) : Error::success();
}

Expected<std::string> Folder::addPiece(llvm::ArrayRef<uint8_t> bytes) const {
  std::string hash = hashOf(bytes);
  const std::string path = format("{0}/pieces/{1}", path_, hash);
  if (uint64_t size = 0; fs::file_size(path, size) || size != bytes.size())
    FERRY_TRY(writeWhole(path_ + "/pieces", llvm::toStringRef(bytes),
                         [&](llvm::StringRef part) { return fs::rename(part, path); }));
  return hash;
}

Expected<std::string> Folder::addRecord(const Record &record) const {
  std::string name = record.place.substr(0, 100);
  std::ranges::replace_if(name, [](char each) { return !llvm::isAlnum(each); }, '_');
  if (record.rank)
    name += format(".rank{0}", *record.rank);
  std::string path;
  auto giveName = [&](llvm::StringRef part) {
    // Not every file system has hard links, so a folder of the name is what claims it.
    for (unsigned count = 1;; ++count) {
      path = format("{0}/launches/{1}.{2}", path_, name, count);
      if (std::error_code cause = fs::create_directory(path + ".claim", false)) {
        if (cause != std::errc::file_exists)
          return cause;
        continue;
      }
      const llvm::scope_exit release([&] { rmdir((path + ".claim").c_str()); });
      if (!fs::exists(path + ".json"))
        return fs::rename(part, path + ".json");
    }
  };
  FERRY_TRY(writeWhole(path_ + "/launches", saveRecord(record), giveName));
  return path + ".json";
}

Error Folder::replaceRecord(const std::string &path, const Record &record) const {
  return writeWhole(path_ + "/launches", saveRecord(record),
                    [&](llvm::StringRef part) { return fs::rename(part, path); });
}

Expected<std::vector<uint8_t>> Folder::readPiece(llvm::StringRef hash, size_t size) const {
  const std::string path = format("{0}/pieces/{1}", path_, hash);
  uint64_t found = 0;
  if (std::error_code cause = fs::file_size(path, found))
    return makeError(ErrorCode::NotFound, "the record is damaged: '{0}': {1}", path,
                     cause.message());
  if (found == size)
    if (auto file = llvm::MemoryBuffer::getFile(path, false, false))
      if (auto bytes = llvm::arrayRefFromStringRef((*file)->getBuffer()); hashOf(bytes) == hash)
        return bytes.vec();
  return makeError(ErrorCode::InvalidArgument, "the record is damaged: '{0}' has been altered",
                   path);
}

Expected<std::vector<Record>> Folder::readRecords() const {
  std::set<std::string> paths;
  std::error_code cause;
  for (fs::directory_iterator file(path_ + "/launches", cause), end; !cause && file != end;
       file.increment(cause))
    if (llvm::sys::path::extension(file->path()) == ".json")
      paths.insert(file->path());
  if (cause)
    return makeError(ErrorCode::NotFound, "'{0}' is not a folder of 'ferry record': {1}", path_,
                     fs::is_directory(path_) ? "it has no 'launches'" : cause.message());
  if (paths.empty())
    return makeError(ErrorCode::NotFound, "no launch is recorded in '{0}'", path_);
  std::vector<Record> records;
  for (const std::string &path : paths) {
    auto file = llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path));
    Expected<Record> record = file ? parseRecord((*file)->getBuffer()) : file.takeError();
    if (!record)
      return makeError(ErrorCode::InvalidArgument, "cannot read '{0}': {1}", printable(path),
                       takeFailure(record.takeError()).message);
    records.push_back(std::move(*record));
  }
  return records;
}

} // namespace ferry::record

#include "plugins/common/jit/jit_cache.h"

#include "support/message.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ferry {
namespace {

namespace fs = llvm::sys::fs;

/// An entry is this, the key of its own key and image, and the image.
constexpr llvm::StringLiteral kJitEntryMagic = "ferry-jit 1\n";
/// In the name of every entry, finished or not. No other file is ever removed.
constexpr llvm::StringLiteral kJitEntrySuffix = ".ferry-jit";

std::string jitEntryHeader(llvm::StringRef key, llvm::StringRef image) {
  return kJitEntryMagic.str() + JitCache::keyOf({key, image});
}

bool onlyUserCanWrite(const fs::file_status &status) {
  return status.getUser() == geteuid() &&
         (status.permissions() & (fs::group_write | fs::others_write)) == fs::no_perms;
}

} // namespace

std::optional<JitCache> JitCache::ofUser() {
  if (settings().jitCacheLimit == 0)
    return std::nullopt;
  llvm::SmallString<256> folder;
  fs::expand_tilde(settings().jitCache, folder);
  if (folder.empty() && llvm::sys::path::cache_directory(folder))
    llvm::sys::path::append(folder, "ferry", "jit");
  Expected<JitCache> cache = open(folder.str().str(), settings().jitCacheLimit);
  if (cache)
    return *cache;
  std::string cause = takeFailure(cache.takeError()).message;
  if (static constinit std::atomic<bool> hasWarned{false}; !hasWarned.exchange(true))
    warn(format("compiled images are not kept: {0}; FERRY_JIT_CACHE names another folder", cause));
  return std::nullopt;
}

Expected<JitCache> JitCache::open(const std::string &folder, uint64_t limit) {
  fs::file_status status;
  std::error_code code = fs::create_directories(folder, true, fs::owner_all);
  if (code || (code = fs::status(folder, status)))
    return makeError(ErrorCode::InvalidArgument, "cannot make '{0}' ({1})", folder, code.message());
  if (!fs::is_directory(status))
    return makeError(ErrorCode::InvalidArgument, "'{0}' is not a folder", folder);
  if (!onlyUserCanWrite(status))
    return makeError(ErrorCode::InvalidArgument, "other users can write to '{0}'", folder);
  return JitCache(folder, limit);
}

std::string JitCache::keyOf(llvm::ArrayRef<llvm::StringRef> parts) {
  llvm::SHA256 digest;
  for (llvm::StringRef part : parts) {
    digest.update(std::to_string(part.size()) + ':');
    digest.update(part);
  }
  return llvm::toHex(digest.final(), true);
}

std::string JitCache::pathOf(const std::string &key) const {
  return folder_ + '/' + key + kJitEntrySuffix.str();
}

std::optional<std::string> JitCache::find(const std::string &key) const {
  int file = ::open(pathOf(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  llvm::scope_exit closing([&] { close(file); });
  // The folder may have been swapped since it was checked; this file cannot be.
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status) || !onlyUserCanWrite(status))
    return std::nullopt;
  auto entry = llvm::MemoryBuffer::getOpenFile(file, key, status.getSize(), true, true);
  if (!entry)
    return std::nullopt;
  llvm::StringRef image = (*entry)->getBuffer().substr(jitEntryHeader("", "").size());
  if (!(*entry)->getBuffer().starts_with(jitEntryHeader(key, image)))
    return std::nullopt;
  futimens(file, nullptr);
  return image.str();
}

Expected<std::string> JitCache::findOrMake(const std::string &key,
                                           llvm::function_ref<Expected<std::string>()> make) const {
  // The ranks of a job start together, and one compiling is enough. Nothing depends on the lock,
  // so a holder that has been stopped, or a file system without locks, is no obstacle.
  constexpr std::chrono::minutes kPatience{2};
  std::string lockPath = folder_ + "/lock-" + key.front();
  int lock = ::open(lockPath.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  llvm::scope_exit closing([&] { close(lock); });
  std::ignore = fs::tryLockFile(lock, kPatience);

  if (std::optional<std::string> found = find(key))
    return *found;
  FERRY_TRY_ASSIGN(std::string image, make());
  if (std::error_code code = store(key, image))
    warn(format("cannot keep a compiled image in '{0}': {1}", folder_, code.message()));
  shrink();
  return image;
}

std::error_code JitCache::store(const std::string &key, llvm::StringRef image) const {
  std::string partial = pathOf(key) + ".XXXXXX";
  int file = mkostemp(partial.data(), O_CLOEXEC);
  if (file < 0)
    return llvm::errnoAsErrorCode();
  llvm::raw_fd_ostream out(file, true);
  out << jitEntryHeader(key, image) << image;
  out.close();
  std::error_code code = out.has_error() ? out.error() : fs::rename(partial, pathOf(key));
  out.clear_error();
  if (code)
    unlink(partial.c_str());
  return code;
}

void JitCache::shrink() const {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> entries;
  uint64_t total = 0;
  std::error_code code;
  for (fs::directory_iterator file(folder_, code, false), end; !code && file != end;
       file.increment(code)) {
    auto status = file->status();
    if (!status || !llvm::sys::path::filename(file->path()).contains(kJitEntrySuffix))
      continue;
    entries.emplace_back(status->getLastModificationTime(), status->getSize(), file->path());
    total += status->getSize();
  }
  llvm::sort(entries);
  for (const auto &[used, size, path] : entries) {
    if (total <= limit_)
      break;
    unlink(path.c_str());
    total -= size;
  }
}

} // namespace ferry

#include "support/output_file.h"

#include "support/message.h"
#include "support/rank.h"
#include "support/text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ferry {
namespace {

constexpr mode_t kFileMode = 0666;

std::string withTag(const std::string &path, const std::string &tag) {
  size_t name = path.rfind('/') + 1;
  size_t dot = path.rfind('.');
  size_t at = dot != std::string::npos && dot > name ? dot : path.size();
  return path.substr(0, at) + tag + path.substr(at);
}

/// A copy to keep open. If the program was started without stdout or stderr, it is not one of them.
int lastingCopyOf(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

/// Each kind of file names its run near the start.
bool isOfThisRun(int descriptor) {
  std::array<char, 1024> start{};
  ssize_t size = pread(descriptor, start.data(), start.size(), 0);
  return size > 0 && !settings().profileRun.empty() &&
         llvm::StringRef(start.data(), size).contains(jsonString(settings().profileRun));
}

} // namespace

OutputFile::OutputFile(llvm::StringRef wanted) : path_(wanted) {
  if (!isWanted())
    return;
  if (char *folder = wanted.starts_with("/") ? nullptr : getcwd(nullptr, 0)) {
    path_ = format("{0}/{1}", folder, wanted);
    std::free(folder);
  }
  struct stat status{};
  isStream_ =
      wanted == "/dev/stdout" || wanted == "/dev/stderr" ||
      (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
  if (isStream_)
    return;
  if (jobPlace().rank)
    path_ = withTag(path_, format(".rank{0}", *jobPlace().rank));
  sharedPath_ = path_;
  if (!claim())
    takeOwnName();
}

/// The descriptor stays open, since it holds the lock. A file system without locks grants all.
bool OutputFile::claim() {
  int opened = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kFileMode);
  if (opened < 0) {
    giveUp(llvm::errnoAsErrorCode());
    return true;
  }
  int descriptor = lastingCopyOf(opened);
  close(opened);
  bool isHeld = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!isHeld && !isOfThisRun(descriptor))
    return true;
  close(descriptor);
  return false;
}

void OutputFile::takeOwnName() {
  size_ = 0;
  if (isWanted() && !isStream_)
    path_ = withTag(sharedPath_, format(".pid{0}", getpid()));
}

int OutputFile::openForAppend() {
  constexpr int kWrite = O_WRONLY | O_CLOEXEC;
  if (!isStream_)
    return open(path_.c_str(), kWrite | (size_ == 0 ? O_CREAT | O_TRUNC : O_APPEND), kFileMode);
  // Only the first open waits for a named pipe's reader: one that has left will not come back.
  int descriptor = open(path_.c_str(), kWrite | (isHeldOpen_ ? O_NONBLOCK : 0));
  if (descriptor < 0)
    return descriptor;
  fcntl(descriptor, F_SETFL, O_APPEND);
  // The reader would take a moment with no writer for the end.
  if (!std::exchange(isHeldOpen_, true))
    lastingCopyOf(descriptor);
  return descriptor;
}

void OutputFile::append(llvm::StringRef text) {
  if (!isWanted())
    return;
  int descriptor = openForAppend();
  if (descriptor < 0)
    return giveUp(llvm::errnoAsErrorCode());
  size_ += text.size();
  llvm::raw_fd_ostream out(descriptor, false, true);
  out << text;
  std::error_code problem = out.error();
  out.clear_error();
  if (close(descriptor) != 0 || problem)
    giveUp(problem ? problem : llvm::errnoAsErrorCode());
}

void OutputFile::giveUp(std::error_code cause) {
  warn(format("cannot write '{0}': {1}", std::exchange(path_, ""), cause.message()));
}

} // namespace ferry

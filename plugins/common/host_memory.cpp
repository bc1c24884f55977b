#include "plugins/common/host_memory.h"

#include "platform/cpu/cpu.h"
#include "platform/pages.h"
#include "support/address.h"
#include "support/immortal.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <array>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace ferry {
namespace {

constexpr uint64_t kUnbounded = UINT64_MAX;

/// One of the kernel's short files of numbers. It is empty if it cannot be read.
class NumberFile {
public:
  explicit NumberFile(const std::string &path) {
    int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0)
      return;
    size_ = std::max<ssize_t>(::read(file, bytes_.data(), bytes_.size()), 0);
    ::close(file);
  }

  /// The number that is word `index`. A word such as "max" is none.
  std::optional<uint64_t> word(unsigned index = 0) const {
    llvm::StringRef rest = text();
    for (; index != 0; --index)
      rest = rest.split(' ').second;
    return leadingNumber(rest);
  }

  /// The number on the line that starts with `label`.
  std::optional<uint64_t> after(llvm::StringRef label) const {
    for (llvm::StringRef line : llvm::split(text(), '\n'))
      if (line.consume_front(label))
        return leadingNumber(line.ltrim());
    return std::nullopt;
  }

private:
  llvm::StringRef text() const { return {bytes_.data(), size_}; }
  static std::optional<uint64_t> leadingNumber(llvm::StringRef text) {
    uint64_t number = 0;
    return text.consumeInteger(10, number) ? std::nullopt : std::optional(number);
  }

  std::array<char, 4096> bytes_;
  size_t size_ = 0;
};

std::string wholeFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFileAsStream(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

bool listsMemory(llvm::StringRef names) {
  return llvm::is_contained(llvm::split(names, ','), "memory");
}

/// The process's group, from the lines "number:controllers:path" of /proc/self/cgroup.
std::optional<llvm::StringRef> groupPath(llvm::StringRef memberships, bool isVersion2) {
  for (llvm::StringRef line : llvm::split(memberships, '\n')) {
    auto [controllers, path] = line.split(':').second.split(':');
    if (!path.empty() && (isVersion2 ? controllers.empty() : listsMemory(controllers)))
      return path;
  }
  return std::nullopt;
}

uint64_t roomUnder(uint64_t limit, uint64_t used) { return limit - std::min(limit, used); }

} // namespace

HostMemoryGauge::HostMemoryGauge(const std::string &root)
    : machineFile_(root + "/proc/meminfo"), processFile_(root + "/proc/self/statm"),
      refusesToOvercommit_(NumberFile(root + "/proc/sys/vm/overcommit_memory").word() == 2U) {
  std::string memberships = wholeFile(root + "/proc/self/cgroup");
  std::string mounts = wholeFile(root + "/proc/self/mountinfo");
  for (llvm::StringRef line : llvm::split(mounts, '\n')) {
    // "id parent device top mount-point ... - type source options"
    auto [place, system] = line.split(" - ");
    llvm::SmallVector<llvm::StringRef> words;
    place.split(words, ' ');
    bool isVersion2 = system.starts_with("cgroup2 ");
    bool isVersion1 = system.starts_with("cgroup ") && listsMemory(system.rsplit(' ').second);
    if (words.size() < 5 || !(isVersion1 || isVersion2))
      continue;
    // A container sees only the part of the hierarchy from its own group down.
    std::optional<llvm::StringRef> path = groupPath(memberships, isVersion2);
    if (path && path->consume_front(words[3].rtrim('/')))
      addGroups(root + words[4].str(), path->rtrim('/').str(), isVersion2);
  }
}

/// Batch systems set the limit on a job's group, some levels above the process's own.
void HostMemoryGauge::addGroups(const std::string &mount, std::string path, bool isVersion2) {
  for (;; path.resize(path.rfind('/'))) {
    std::string stem = mount + path + "/memory.";
    ControlGroup group{isVersion2 ? std::vector{stem + "max", stem + "high"}
                                  : std::vector{stem + "limit_in_bytes"},
                       stem + (isVersion2 ? "current" : "usage_in_bytes"), stem + "stat",
                       isVersion2};
    if (::access(group.limits.front().c_str(), R_OK) == 0)
      groups_.push_back(std::move(group));
    if (!path.contains('/'))
      return;
  }
}

uint64_t HostMemoryGauge::freeBytes() const {
  uint64_t room = std::min(roomOnMachine(), roomUnderResourceLimits());
  for (const ControlGroup &group : groups_)
    room = std::min(room, roomIn(group));
  return room;
}

uint64_t HostMemoryGauge::roomOnMachine() const {
  constexpr uint64_t kUnit = 1024;
  NumberFile machine(machineFile_);
  uint64_t room = machine.after("MemAvailable:").value_or(kUnbounded / kUnit);
  if (refusesToOvercommit_)
    room = std::min(room, roomUnder(machine.after("CommitLimit:").value_or(room),
                                    machine.after("Committed_AS:").value_or(0)));
  return room * kUnit;
}

uint64_t HostMemoryGauge::roomUnderResourceLimits() const {
  constexpr unsigned kAllPagesWord = 0, kDataPagesWord = 5;
  uint64_t room = kUnbounded;
  for (auto [resource, word] :
       {std::pair(RLIMIT_AS, kAllPagesWord), std::pair(RLIMIT_DATA, kDataPagesWord)})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      room =
          std::min(room, roomUnder(limit.rlim_cur,
                                   NumberFile(processFile_).word(word).value_or(0) * pageSize()));
  return room;
}

uint64_t HostMemoryGauge::roomIn(const ControlGroup &group) {
  // Version 1 writes "no limit" as the largest signed multiple of a page.
  constexpr uint64_t kNoLimit = uint64_t{1} << 62;
  uint64_t limit = kUnbounded;
  for (const std::string &file : group.limits)
    limit = std::min(limit, NumberFile(file).word().value_or(kUnbounded));
  if (limit >= kNoLimit)
    return kUnbounded;
  // The usage includes cached files, which the kernel drops before it refuses memory.
  NumberFile statistics(group.statistics);
  uint64_t files =
      statistics.after(group.isVersion2 ? "active_file " : "total_active_file ").value_or(0) +
      statistics.after(group.isVersion2 ? "inactive_file " : "total_inactive_file ").value_or(0);
  return roomUnder(limit + files, NumberFile(group.usage).word().value_or(0));
}

uint64_t freeHostBytes() { return immortal<HostMemoryGauge>().freeBytes(); }

} // namespace ferry

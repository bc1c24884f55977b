#include "observers/check/rehearsal.h"

#include "platform/lifetime.h"
#include "platform/pages.h"

#include <csignal>
#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace ferry::check {
namespace {

constexpr unsigned kRehearsalSeconds = 2;

/// In memory that the child shares with its parent.
struct RehearsalReport {
  bool isFinished;
  uint64_t followed;
};

constinit RehearsalReport *childReport = nullptr;

/// It takes no lock, as the child's other threads are gone.
void closeAllFiles() {
  const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 1024> entries;
  for (long size; (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;)
    for (const char *at = entries.data(); at < entries.data() + size;) {
      const auto *entry = reinterpret_cast<const dirent64 *>(at);
      if (int file = 0; !llvm::StringRef(entry->d_name).getAsInteger(10, file) && file != folder)
        close(file);
      at += entry->d_reclen;
    }
  // A child that could still write the program's files must not go on.
  if (close(folder) != 0)
    _exit(0);
}

} // namespace

Rehearsal rehearse(llvm::ArrayRef<Suspect> suspects) {
  auto *shared = static_cast<RehearsalReport *>(
      ownsFaults() ? mapPages(kSmallPageSize, PROT_READ | PROT_WRITE, MAP_SHARED) : nullptr);
  if (!shared)
    return {};
  pid_t child = fork();
  if (child == 0) {
    childReport = shared;
    closeAllFiles();
    atExit(ExitStep::InTurn, [] { _exit(0); });
    limitChild(kRehearsalSeconds);
    // An access then faults with its address, and the distances between pointers are kept.
    for (const Suspect &suspect : suspects)
      *suspect.cell = suspect.value | cpu::kSystemAddressBits;
    return {};
  }
  if (child > 0)
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  RehearsalReport report = *shared;
  munmap(shared, kSmallPageSize);
  if (report.followed == 0)
    return {report.isFinished};
  // The nearest pointer at or below the address; one above it only if there is none.
  const Suspect *nearest = llvm::min_element(suspects, [&](const Suspect &a, const Suspect &b) {
    return report.followed - a.value < report.followed - b.value;
  });
  return {true, nearest};
}

bool isRehearsing() { return childReport != nullptr; }

void endRehearsal() {
  childReport->isFinished = true;
  _exit(0);
}

FaultAction onRehearsalFault(const Fault &fault) {
  uint64_t address = fault.address.value();
  if (fault.isProtection && protectPages(fault.address.pointer(), 1, PROT_READ | PROT_WRITE) &&
      fault.address.pointer() != fault.instruction)
    return FaultAction::Retry; // Sealed or guarded memory, which the real run will judge.
  constexpr uint64_t kJustBelowNull = ~uint64_t{kSmallPageSize - 1};
  if (fault.signal == SIGSEGV && address > cpu::kSystemAddressBits && address < kJustBelowNull)
    childReport->followed = address & ~cpu::kSystemAddressBits;
  _exit(0);
}

} // namespace ferry::check

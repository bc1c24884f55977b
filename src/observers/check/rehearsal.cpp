#include "observers/check/rehearsal.h"

#include "observers/check/guarded_memory.h"

#include <csignal>
#include <cstring>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ferry::check {
namespace {

/// Moves a pointer into the kernel's half of the address space, where an access faults with its
/// address, and keeps the distances between pointers.
constexpr uint64_t kFaultingBits = 0xffff800000000000;
constexpr unsigned kRehearsalSeconds = 2;

/// In memory that the child shares with its parent.
struct RehearsalReport {
  bool isFinished;
  uint64_t followed;
};

constinit RehearsalReport *childReport = nullptr;

void becomeRehearsal(RehearsalReport &report, llvm::ArrayRef<Suspect> suspects) {
  childReport = &report;
  closefrom(0);
  std::atexit([] { _exit(0); });
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGABRT, [](int) { _exit(0); });
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  alarm(kRehearsalSeconds);
  for (const Suspect &suspect : suspects)
    *suspect.cell = suspect.value | kFaultingBits;
}

} // namespace

std::vector<HostRange> readHostMemoryMap() {
  std::vector<HostRange> regions;
  std::unique_ptr<FILE, int (*)(FILE *)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
  std::array<char, PATH_MAX + 128> text{};
  while (maps && std::fgets(text.data(), text.size(), maps.get())) {
    llvm::StringRef line(text.data());
    uint64_t begin = 0;
    uint64_t end = 0;
    if (line.consumeInteger(16, begin) || !line.consume_front("-") || line.consumeInteger(16, end))
      continue;
    if (line.starts_with(" rw") && !line.contains("/memfd:"))
      regions.push_back({HostAddress(begin), HostAddress(end)});
  }
  return regions;
}

void forEachPointer(llvm::ArrayRef<std::byte> bytes,
                    llvm::function_ref<void(size_t, uint64_t)> visit) {
  constexpr uint64_t kLowest = 0x10000;
  constexpr uint64_t kHighest = uint64_t{1} << 47;
  for (size_t offset = -HostAddress(bytes.data()).value() % sizeof(uint64_t);
       offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    if (word >= kLowest && word < kHighest)
      visit(offset, word);
  }
}

RehearsalResult rehearse(llvm::ArrayRef<Suspect> suspects) {
  using Verdict = RehearsalResult::Verdict;
  void *shared =
      mmap(nullptr, kPageSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    return {Verdict::Unknown};
  pid_t child = fork();
  if (child == 0) {
    becomeRehearsal(*static_cast<RehearsalReport *>(shared), suspects);
    return {Verdict::IsChild};
  }
  if (child > 0)
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  RehearsalReport report = *static_cast<RehearsalReport *>(shared);
  munmap(shared, kPageSize);
  if (report.followed == 0)
    return {report.isFinished ? Verdict::NotFollowed : Verdict::Unknown};
  // The nearest pointer at or below the address; one above it only if there is none.
  const Suspect *nearest = llvm::min_element(suspects, [&](const Suspect &a, const Suspect &b) {
    return report.followed - a.value < report.followed - b.value;
  });
  return {Verdict::Followed, static_cast<size_t>(nearest - suspects.begin())};
}

bool isRehearsing() { return childReport != nullptr; }

void endRehearsal() {
  childReport->isFinished = true;
  _exit(0);
}

FaultAction onRehearsalFault(const Fault &fault) {
  uint64_t address = fault.address.value();
  if (fault.isProtection &&
      mprotect(pagesOf({fault.address, fault.address + 1}).begin.pointer(), kPageSize,
               PROT_READ | PROT_WRITE) == 0 &&
      fault.address.pointer() != fault.instruction)
    return FaultAction::Retry; // Sealed or guarded memory, which the real run will judge.
  constexpr uint64_t kJustBelowNull = ~uint64_t{kPageSize - 1};
  if (fault.signal == SIGSEGV && address > kFaultingBits && address < kJustBelowNull)
    childReport->followed = address & ~kFaultingBits;
  _exit(0);
}

} // namespace ferry::check

#include "platform/sandbox.h"

#include "platform/pages.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/VersionTuple.h"

#include <atomic>
#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

namespace ferry::sandbox {
namespace {

constexpr int kNotConfinedStatus = 1;
/// What the copy gets when it opens a file for writing.
constexpr long kNoFile = 1 << 30;

/// The copy may not allocate: the threads that it lacks may hold the allocator's locks.
template <typename Element, size_t Capacity> struct FixedList {
  void add(Element element) { size == Capacity ? end() : void(elements[size++] = element); }
  auto all() { return llvm::MutableArrayRef(elements).take_front(size); }

  std::array<Element, Capacity> elements{};
  size_t size = 0;
};

constinit Onlooker *theOnlooker = nullptr;
constinit FixedList<HostRange, 1024> sharedMemory;
/// Closed pages that are open for one instruction of the program, or for one run of a handler.
constinit FixedList<HostAddress, 32> pagesOfStep, pagesOfHandler;
constinit std::atomic<bool> isInHandler{false};
constinit size_t bytesInPage = 0;
constinit unsigned pauses = 0;
constinit long ownFile = -1;

/// The filter lets through all that comes from one instruction, so the function must not be cloned.
constinit volatile auto freeCall = &cpu::callSystem;

long callFreely(long number, cpu::SystemArguments arguments = {}) {
  return freeCall(number, arguments).value;
}

bool isShared(HostRange range) {
  return llvm::any_of(sharedMemory.all(), [&](HostRange each) { return each.overlaps(range); });
}

void setAccess(HostRange pages, uintptr_t access) {
  if (callFreely(SYS_mprotect, {pages.begin.value(), pages.size(), access}) != 0)
    end();
}

void openPage(HostAddress page) {
  auto bytes = HostRange::ofSize(page, bytesInPage);
  setAccess(bytes, isShared(bytes) ? PROT_READ : PROT_READ | PROT_WRITE);
}

void closeAll(FixedList<HostAddress, 32> &pages) {
  for (HostAddress page : pages.all())
    if (page)
      close(HostRange::ofSize(page, bytesInPage));
  pages.size = 0;
}

HostAddress pageAt(const void *address) {
  return HostAddress(HostAddress(address).value() & -bytesInPage);
}

void onFault(int signal, const siginfo_t &info, void *context) {
  Fault fault{cpu::accessOf(context, signal == SIGSEGV), signal, DeviceAddress(info.si_addr),
              signal == SIGSEGV && info.si_code == SEGV_ACCERR};
  const HostAddress page = pageAt(info.si_addr);
  const Passage passage = theOnlooker->onFault(fault);
  if (passage == Passage::None || !fault.isProtection || info.si_addr == fault.instruction ||
      (fault.writes && isShared(HostRange::ofSize(page, 1))))
    end();
  openPage(page);
  std::ranges::replace(pagesOfHandler.all(), page, HostAddress());
  if (passage == Passage::Once && cpu::kCanStep) {
    pagesOfStep.add(page);
    cpu::setStepping(context, true);
  }
}

long dropOutput(llvm::ArrayRef<iovec> parts) {
  long size = 0;
  for (const iovec &part : parts) {
    theOnlooker->onOutput(HostRange::ofSize(HostAddress(part.iov_base), part.iov_len));
    size += static_cast<long>(part.iov_len);
  }
  return size;
}

/// Nothing if the copy cannot go on as the program would.
std::optional<long> answer(long number, const cpu::SystemArguments &arguments) {
  auto onlyIf = [](bool holds, long result) {
    return holds ? std::optional(result) : std::nullopt;
  };
  auto pass = [&] {
    long result = callFreely(number, arguments);
    return onlyIf(result != -EFAULT, result);
  };
  const bool isNoFile = static_cast<int>(arguments[0]) == kNoFile;
  const bool isOwnFile = static_cast<int>(arguments[0]) == ownFile;
  switch (number) {
  case SYS_write:
  case SYS_pwrite64:
    return dropOutput(iovec{HostAddress(arguments[1]).pointer(), arguments[2]});
  case SYS_writev:
  case SYS_pwritev:
    return dropOutput({HostAddress(arguments[1]).pointer<iovec>(), arguments[2]});
  case SYS_openat:
    if ((arguments[2] & O_ACCMODE) != O_RDONLY)
      return kNoFile;
    // libomp asks about the machine before its first region.
    if (llvm::StringRef path = HostAddress(arguments[1]).pointer<char>();
        (arguments[2] & (O_CREAT | O_TRUNC)) != 0 ||
        (path != "/proc/cpuinfo" && !path.starts_with("/sys/devices/system/")))
      return std::nullopt;
    return ownFile = pass().value_or(-ENOENT);
  case SYS_read:
    return isOwnFile ? pass() : std::nullopt;
  case SYS_lseek:
    return isOwnFile ? pass() : onlyIf(isNoFile, 0);
  case SYS_ioctl:
    return onlyIf(arguments[1] == TCGETS, -ENOTTY);
  case SYS_futex:
    return onlyIf((arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAKE, 0);
  case SYS_nanosleep:
  case SYS_clock_nanosleep:
    return onlyIf(++pauses < 16, 0); // More are a loop that waits for another thread.
  case SYS_close:
    return isOwnFile ? pass() : 0;
  case SYS_fsync:
  case SYS_fdatasync:
  case SYS_rt_sigaction:
  case SYS_rt_sigprocmask:
  case SYS_sched_setaffinity:
    return 0;
  case SYS_mmap:
    return (arguments[3] & MAP_SHARED) == 0 ? pass() : std::nullopt;
  case SYS_mprotect:
  case SYS_madvise:
  case SYS_mremap:
    return isShared(HostRange::ofSize(HostAddress(arguments[0]), arguments[1] + 1)) ? std::nullopt
                                                                                    : pass();
  case SYS_sigaltstack:
    // AddressSanitizer asks before each call that does not return. The system would describe the
    // stack of this handler.
    if (arguments[0] != 0 || arguments[1] == 0)
      return std::nullopt;
    *HostAddress(arguments[1]).pointer<stack_t>() = {nullptr, SS_DISABLE, 0};
    return 0;
  case SYS_prlimit64:
    return arguments[2] == 0 ? pass() : std::nullopt;
  case SYS_brk:
  case SYS_munmap:
  case SYS_clock_gettime:
  case SYS_gettimeofday:
  case SYS_times:
  case SYS_getrusage:
  case SYS_getrandom:
  case SYS_getpid:
  case SYS_getuid:
  case SYS_gettid:
  case SYS_getcpu:
  case SYS_sched_getaffinity:
  case SYS_fstat:
  case SYS_newfstatat:
  case SYS_uname:
  case SYS_sysinfo:
    return pass();
  default:
    return std::nullopt;
  }
}

void onSystemCall(const siginfo_t &info, void *context) {
  const std::optional<long> result = answer(info.si_syscall, cpu::argumentsOf(context));
  if (!result)
    end();
  cpu::setResult(context, *result);
}

void onSignal(int signal, siginfo_t *info, void *context) {
  if (isInHandler.exchange(true)) {
    if (signal == SIGSYS)
      return onSystemCall(*info, context);
    if (signal != SIGSEGV || info->si_code != SEGV_ACCERR)
      end();
    pagesOfHandler.add(pageAt(info->si_addr));
    return openPage(pageAt(info->si_addr));
  }
  if (signal == SIGTRAP && pagesOfStep.size != 0) {
    cpu::setStepping(context, false);
    closeAll(pagesOfStep);
  } else if (signal == SIGSYS) {
    onSystemCall(*info, context);
  } else {
    onFault(signal, *info, context);
  }
  closeAll(pagesOfHandler);
  isInHandler = false;
}

bool takeSignals() {
  constexpr size_t kStackSize = 256UZ << 10;
  const stack_t stack{.ss_sp = mapPages(kStackSize), .ss_flags = 0, .ss_size = kStackSize};
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigset_t taken;
  sigemptyset(&taken);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigaction(signal, &action, nullptr);
    sigaddset(&taken, signal);
  }
  return stack.ss_sp && sigaltstack(&stack, nullptr) == 0 &&
         pthread_sigmask(SIG_UNBLOCK, &taken, nullptr) == 0;
}

/// Visits the start of each line of a file of /proc.
bool forEachLine(const char *path, llvm::function_ref<void(llvm::StringRef)> visit) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  std::array<char, 4096> text;
  std::array<char, 64> line;
  size_t length = 0;
  ssize_t size = 0;
  while ((size = read(file, text.data(), text.size())) > 0)
    for (char each : llvm::StringRef(text.data(), size))
      if (each == '\n')
        visit({line.data(), std::exchange(length, 0)});
      else if (length < line.size())
        line[length++] = each;
  ::close(file);
  return size == 0;
}

bool freezeSharedMemory(HostRange notes) {
  return forEachLine("/proc/self/maps", [&](llvm::StringRef line) {
    uint64_t begin = 0, limit = 0;
    if (line.consumeInteger(16, begin) || !line.consume_front("-") ||
        line.consumeInteger(16, limit) || line.size() < 5 || line[4] != 's' ||
        HostAddress(begin) == notes.begin)
      return;
    sharedMemory.add({HostAddress(begin), HostAddress(limit)});
    if (line[2] == 'w')
      setAccess(sharedMemory.all().back(), PROT_READ);
  });
}

bool limitTime(std::chrono::milliseconds most) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec when{{}, {most.count() / 1000, most.count() % 1000 * 1'000'000}};
  int timer = 0; // The C library's own calls need librt.
  return syscall(SYS_timer_create, CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 &&
         syscall(SYS_timer_settime, timer, 0, &when, nullptr) == 0;
}

bool filterSystemCalls() {
  const uint64_t site = HostAddress(freeCall(SYS_getpid, {}).site).value();
  constexpr uint32_t kSite = offsetof(seccomp_data, instruction_pointer);
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 4, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kSite),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(site), 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kSite + 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(site >> 32), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
  const sock_fprog program{std::size(filter), filter};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0;
}

/// If memory runs out, the system then ends the copy and not the program.
void volunteerForShortage() {
  const int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  [[maybe_unused]] ssize_t written = write(file, "1000", 4);
  ::close(file);
}

/// Before Linux 5.12, a page that a network card uses may part from the program's in a fork.
bool wouldHarmPinnedMemory() {
  static const bool isOldKernel = [] {
    utsname system{};
    uname(&system);
    llvm::VersionTuple version;
    return !version.tryParse(llvm::StringRef(system.release).take_while([](char each) {
      return each == '.' || std::isdigit(each);
    })) && version < llvm::VersionTuple(5, 12);
  }();
  bool isAnyPinned = false;
  if (isOldKernel)
    forEachLine("/proc/self/status", [&](llvm::StringRef line) {
      isAnyPinned |= line.consume_front("VmPin:") && !line.ltrim().starts_with("0 ");
    });
  return isAnyPinned;
}

/// It would not know that the copy lacks the other threads, and would wait for their locks.
bool hasThreadSanitizer() {
  static const bool isLoaded = dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
  return isLoaded;
}

std::chrono::microseconds timeOf(const rusage &usage) {
  return std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

std::chrono::microseconds timeOfThisThread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return timeOf(usage);
}

} // namespace

Outcome split(Onlooker &onlooker, HostRange notes, std::chrono::milliseconds mostTime) {
  using Kind = Outcome::Kind;
  const int savedErrno = errno;
  const auto before = timeOfThisThread();
  sigset_t all, earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  // With no signal for its end, the program's wait() does not see the child either.
  const long child =
      hasThreadSanitizer() || wouldHarmPinnedMemory() ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (child == 0) {
    theOnlooker = &onlooker;
    bytesInPage = pageSize();
    volunteerForShortage();
    if (!freezeSharedMemory(notes) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0 ||
        !limitTime(mostTime) || !takeSignals() || !filterSystemCalls())
      callFreely(SYS_exit_group, {kNotConfinedStatus});
    errno = savedErrno;
    return {Kind::IsCopy};
  }
  int status = 0;
  rusage usage{};
  const bool hasRun = child > 0 && syscall(SYS_wait4, child, &status, __WCLONE, &usage) == child;
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  errno = savedErrno;
  if (!hasRun || (WIFEXITED(status) && WEXITSTATUS(status) == kNotConfinedStatus))
    return {Kind::Unavailable};
  return {WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? Kind::OutOfTime : Kind::Ended,
          timeOf(usage) + timeOfThisThread() - before};
}

bool isCopy() { return theOnlooker != nullptr; }

void end() {
  static constinit std::atomic<bool> isEnding{false};
  isInHandler = true;
  if (!isEnding.exchange(true))
    theOnlooker->onEnd();
  callFreely(SYS_exit_group);
  std::unreachable();
}

void close(HostRange pages) { setAccess(pages, PROT_NONE); }

} // namespace ferry::sandbox

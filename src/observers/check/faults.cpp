#include "observers/check/faults.h"

#include "llvm/ADT/STLExtras.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <ucontext.h>

namespace ferry::check {
namespace {

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
constexpr greg_t kTrapFlag = 0x100;

FaultAction (*faultHandler)(const Fault &) = nullptr;
void (*stepHandler)() = nullptr;
constinit std::array<struct sigaction, kFaultSignals.size()> earlierActions{};
constinit thread_local sigjmp_buf *escapeFromFault = nullptr;
constinit thread_local bool isStepping = false;

/// The processor reports `add [memory], x` as a write, though it reads first.
bool addsToMemory(const uint8_t *code) {
  constexpr uint8_t kLock = 0xf0;
  constexpr uint8_t kOperandSize = 0x66;
  while (*code == kLock || *code == kOperandSize || (*code & 0xf0) == 0x40)
    ++code;
  unsigned operation = (code[1] >> 3) & 7;
  switch (code[0]) {
  case 0x00: // add
  case 0x01:
  case 0x28: // sub
  case 0x29:
    return true;
  case 0x80: // add or sub of a constant
  case 0x81:
  case 0x83:
    return operation == 0 || operation == 5;
  case 0xfe: // inc or dec
  case 0xff:
    return operation <= 1;
  default:
    return code[0] == 0x0f && (code[1] & 0xfe) == 0xc0; // xadd
  }
}

Fault describeFault(int signal, const siginfo_t &info, const greg_t *registers) {
  constexpr greg_t kWriteBit = 2;
  Fault fault{signal, DeviceAddress(info.si_addr), HostAddress(registers[REG_RIP]).pointer(),
              signal == SIGSEGV && info.si_code == SEGV_ACCERR};
  fault.writes = signal == SIGSEGV && (registers[REG_ERR] & kWriteBit) != 0;
  fault.reads = !fault.writes || addsToMemory(static_cast<const uint8_t *>(fault.instruction));
  return fault;
}

void passSignalOn(int signal, siginfo_t *info, void *context) {
  const struct sigaction &earlier =
      earlierActions[llvm::find(kFaultSignals, signal) - kFaultSignals.begin()];
  if ((earlier.sa_flags & SA_SIGINFO) != 0)
    return earlier.sa_sigaction(signal, info, context);
  if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN)
    return earlier.sa_handler(signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void onFaultSignal(int signal, siginfo_t *info, void *context) {
  greg_t *registers = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
  bool isSent = info->si_code <= 0;
  if (escapeFromFault && !isSent)
    siglongjmp(*escapeFromFault, 1);
  int savedErrno = errno;
  FaultAction action = FaultAction::Pass;
  if (signal == SIGTRAP && std::exchange(isStepping, false)) {
    registers[REG_EFL] &= ~kTrapFlag;
    stepHandler();
    action = FaultAction::Retry;
  } else if (!isSent) {
    action = faultHandler(describeFault(signal, *info, registers));
  }
  errno = savedErrno;
  if (action == FaultAction::Step) {
    isStepping = true;
    registers[REG_EFL] |= kTrapFlag;
  } else if (action == FaultAction::Pass) {
    passSignalOn(signal, info, context);
  }
}

} // namespace

void handleFaults(FaultAction (*onFault)(const Fault &), void (*afterStep)()) {
  faultHandler = onFault;
  stepHandler = afterStep;
  if (ownsFaults())
    return;
  struct sigaction action{};
  action.sa_sigaction = onFaultSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  for (auto [signal, earlier] : llvm::zip(kFaultSignals, earlierActions)) {
    struct sigaction replaced{};
    sigaction(signal, &action, &replaced);
    if (replaced.sa_sigaction != onFaultSignal)
      earlier = replaced;
  }
}

bool ownsFaults() {
  return llvm::all_of(std::array{SIGSEGV, SIGTRAP}, [](int signal) {
    struct sigaction current{};
    return sigaction(signal, nullptr, &current) == 0 && current.sa_sigaction == onFaultSignal;
  });
}

void surviveFaults(llvm::function_ref<void()> read) {
  sigjmp_buf escape;
  if (sigsetjmp(escape, 0) == 0) {
    escapeFromFault = &escape;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    read();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  escapeFromFault = nullptr;
}

} // namespace ferry::check

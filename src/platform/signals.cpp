#include "platform/signals.h"

#include "platform/cpu/cpu.h"

#include "llvm/ADT/STLExtras.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>

namespace ferry {
namespace {

using SignalAction = struct sigaction;

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
constexpr std::array kRequestsToEnd{SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGQUIT};

FaultAction (*faultHandler)(const Fault &) = nullptr;
void (*stepHandler)() = nullptr;
bool (*endHandler)(int, bool) = nullptr;
constinit std::array<SignalAction, std::ranges::max(kFaultSignals) + 1> earlierActions{};
constinit thread_local sigjmp_buf *escapeFromFault = nullptr;
constinit thread_local bool isStepping = false;

SignalAction actionOf(int signal) {
  SignalAction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

void takeDefaultEffect(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void passSignalOn(int signal, siginfo_t *info, void *context) {
  const SignalAction &earlier = earlierActions[signal];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN)
    takeDefaultEffect(signal);
  else if ((earlier.sa_flags & SA_SIGINFO) != 0)
    earlier.sa_sigaction(signal, info, context);
  else
    earlier.sa_handler(signal);
}

void onFaultSignal(int signal, siginfo_t *info, void *context) {
  bool isSent = info->si_code <= 0;
  if (escapeFromFault && !isSent)
    siglongjmp(*escapeFromFault, 1);
  int savedErrno = errno;
  FaultAction action = FaultAction::Pass;
  if (signal == SIGTRAP && std::exchange(isStepping, false)) {
    cpu::setStepping(context, false);
    stepHandler();
    action = FaultAction::Retry;
  } else if (!isSent) {
    action = faultHandler({cpu::accessOf(context, signal == SIGSEGV), signal,
                           DeviceAddress(info->si_addr),
                           signal == SIGSEGV && info->si_code == SEGV_ACCERR});
  }
  errno = savedErrno;
  if (action == FaultAction::Step)
    cpu::setStepping(context, isStepping = true);
  else if (action == FaultAction::Pass)
    passSignalOn(signal, info, context);
}

/// Not onFaultSignal: a handler of the program's may lie between the two, and pass a fault on.
void onFatalSignal(int signal) {
  bool isRequest = llvm::is_contained(kRequestsToEnd, signal);
  // A handler of the program's may pass a request on to the one that it replaced, and go on.
  if ((!isRequest || actionOf(signal).sa_handler == onFatalSignal) && endHandler(signal, isRequest))
    takeDefaultEffect(signal);
}

} // namespace

void handleFaults(FaultAction (*onFault)(const Fault &), void (*afterStep)()) {
  faultHandler = onFault;
  stepHandler = afterStep;
  SignalAction action{};
  action.sa_sigaction = onFaultSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  for (int signal : kFaultSignals)
    sigaction(signal, &action, &earlierActions[signal]);
}

bool ownsFaults() {
  return actionOf(SIGSEGV).sa_sigaction == onFaultSignal &&
         actionOf(SIGTRAP).sa_sigaction == onFaultSignal;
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

void catchFatalSignals(bool (*beforeEnd)(int, bool)) {
  endHandler = beforeEnd;
  SignalAction action{};
  action.sa_handler = onFatalSignal;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  static constexpr std::array kAbort{SIGABRT};
  for (int signal : llvm::concat<const int>(kRequestsToEnd, kFaultSignals, kAbort))
    if (actionOf(signal).sa_handler == SIG_DFL)
      sigaction(signal, &action, nullptr);
}

const char *nameOfFatalSignal(int signal) {
  static constexpr std::pair<int, const char *> kNames[] = {
      {SIGINT, "SIGINT"},   {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"},  {SIGXCPU, "SIGXCPU"},
      {SIGQUIT, "SIGQUIT"}, {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},  {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}};
  const auto *found = std::ranges::find(kNames, signal, &std::pair<int, const char *>::first);
  return found != std::end(kNames) ? found->second : "a signal";
}

void limitChild(unsigned seconds) {
  std::signal(SIGALRM, SIG_DFL);
  std::signal(SIGABRT, [](int) { _exit(0); });
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  alarm(seconds);
}

} // namespace ferry

#include "platform/signals.h"

#include "platform/cpu/cpu.h"

#include "llvm/ADT/STLExtras.h"

#include <cerrno>
#include <csignal>

namespace ferry {
namespace {

using SignalAction = struct sigaction;

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
constexpr std::array kRequestsToEnd{SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGQUIT};

bool (*faultHandler)(const Fault &) = nullptr;
bool (*endHandler)(int, bool) = nullptr;
constinit std::array<SignalAction, std::ranges::max(kFaultSignals) + 1> earlierActions{};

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
  const int savedErrno = errno;
  const bool isSent = info->si_code <= 0;
  const bool retries = !isSent && faultHandler({cpu::accessOf(context, signal == SIGSEGV), signal,
                                                DeviceAddress(info->si_addr),
                                                signal == SIGSEGV && info->si_code == SEGV_ACCERR});
  errno = savedErrno;
  if (!retries)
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

void handleFaults(bool (*onFault)(const Fault &)) {
  faultHandler = onFault;
  SignalAction action{};
  action.sa_sigaction = onFaultSignal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  for (int signal : kFaultSignals)
    sigaction(signal, &action, &earlierActions[signal]);
}

bool ownsFaults() { return actionOf(SIGSEGV).sa_sigaction == onFaultSignal; }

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

SignalsHeld::SignalsHeld() {
  sigset_t held;
  sigfillset(&held);
  for (int signal : kFaultSignals)
    sigdelset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &earlier_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

const char *nameOfFatalSignal(int signal) {
  static constexpr std::pair<int, const char *> kNames[] = {
      {SIGINT, "SIGINT"},   {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"},  {SIGXCPU, "SIGXCPU"},
      {SIGQUIT, "SIGQUIT"}, {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},  {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},   {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}};
  const auto *found = std::ranges::find(kNames, signal, &std::pair<int, const char *>::first);
  return found != std::end(kNames) ? found->second : "a signal";
}

} // namespace ferry

#include "test/drivers/common/faults.h"

#include "test/drivers/common/memory.h"

#include <csignal>
#include <map>
#include <thread>
#include <unistd.h>

namespace ferry::fake {
namespace {

// The device whose kernel this thread is running.
thread_local std::optional<int> kernelDevice;

struct Faults {
  FaultHandler handler = nullptr;
  std::map<int, struct sigaction> previousActions;
};

// A kernel cannot be unwound, so its thread stays here for good.
[[noreturn]] void stopKernel(Fault fault, const void *address) {
  // On a new thread, since the driver's callbacks should not run inside a signal handler.
  std::thread([device = *kernelDevice, fault, address] {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    std::lock_guard lock(driverMutex());
    raiseFault(device, fault, address);
  }).detach();
  for (;;)
    pause();
}

// The faulting thread may be the one that holds the lock.
bool tryLockForAWhile() {
  for (int attempt = 0; attempt < 2000 && !isForkedChild(); ++attempt) {
    if (driverMutex().try_lock())
      return true;
    usleep(500);
  }
  return false;
}

void onSignal(int number, siginfo_t *info, void *machineState) {
  Faults &faults = global<Faults>();
  bool isAccess = number == SIGSEGV || number == SIGBUS;
  if (info->si_code > 0 && tryLockForAWhile()) {
    const char *what = isAccess ? describeAddress(info->si_addr) : nullptr;
    driverMutex().unlock();
    if (kernelDevice) {
      trace("a kernel raised signal %d at %p (%s)", number, info->si_addr, what ? what : "unknown");
      stopKernel(isAccess ? Fault::Memory : Fault::Trap, info->si_addr);
    }
    if (what)
      violation("the host touched %s at %p", what, info->si_addr);
  }
  const struct sigaction &previous = faults.previousActions[number];
  if (previous.sa_flags & SA_SIGINFO)
    return previous.sa_sigaction(number, info, machineState);
  sigaction(number, &previous, nullptr);
  raise(number);
}

// So that a GPU thread that has run out of stack can be stopped too.
void provideSignalStack() {
  constexpr size_t kSize = 256 << 10;
  // With no destructor: registering one would wait for a dlopen that may be waiting for this
  // kernel.
  thread_local stack_t stack;
  if (stack.ss_sp)
    return;
  stack = {.ss_sp = new char[kSize], .ss_size = kSize};
  sigaltstack(&stack, nullptr);
}

} // namespace

void setFaultHandler(FaultHandler handler) {
  Faults &faults = global<Faults>();
  if (std::exchange(faults.handler, handler) || isIdle())
    return;
  struct sigaction action = {};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE})
    sigaction(number, &action, &faults.previousActions[number]);
}

void raiseFault(int device, Fault fault, const void *address) {
  global<Faults>().handler(device, fault, address);
}

void runOnDevice(int device, const std::function<void()> &kernel) {
  Unlocked unlocked;
  provideSignalStack();
  kernelDevice = device;
  kernel();
  kernelDevice.reset();
}

} // namespace ferry::fake

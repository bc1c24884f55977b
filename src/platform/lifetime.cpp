#include "platform/lifetime.h"

#include <atomic>
#include <cstdlib>
#include <cxxabi.h>
#include <pthread.h>
#include <utility>

namespace ferry {
namespace {

/// A list only grows, at its head, so a copy of the head keeps the list as it was.
template <typename Step> struct Handlers {
  static inline constinit std::atomic<const Handlers *> newest{nullptr};

  void enlist() {
    while (!newest.compare_exchange_weak(older, this))
      ;
  }
  /// Runs one of the handlers of all that are at `wanted`, from `list` on.
  static void run(const Handlers *list, int wanted, StepHandler Handlers::*which) {
    for (; list; list = list->older)
      if (std::to_underlying(list->step) == wanted && list->*which)
        (list->*which)();
  }

  Step step;
  StepHandler before, inParent, inChild;
  const Handlers *older = nullptr;
};
using ForkHandlers = Handlers<ForkStep>;
using ExitHandlers = Handlers<ExitStep>;

/// Gives the C library one place for the steps from `First` to `Last`. Newer places come first.
template <ForkStep First, ForkStep Last> void reserveForkPlace() {
  static constinit std::atomic<bool> isReserved{false};
  // A handler that comes in the middle of a fork has locked nothing, and must not unlock.
  static constinit thread_local const ForkHandlers *prepared;
  static constexpr int kFirst = std::to_underlying(First), kLast = std::to_underlying(Last);
  auto before = [] {
    prepared = ForkHandlers::newest;
    for (int step = kFirst; step <= kLast; ++step)
      ForkHandlers::run(prepared, step, &ForkHandlers::before);
  };
  auto inParent = [] {
    for (int step = kLast; step >= kFirst; --step)
      ForkHandlers::run(prepared, step, &ForkHandlers::inParent);
  };
  auto inChild = [] {
    for (int step = kLast; step >= kFirst; --step) {
      bool takesNoLock = ForkStep(step) == ForkStep::Threads || ForkStep(step) == ForkStep::Gpus;
      ForkHandlers::run(takesNoLock ? ForkHandlers::newest.load() : prepared, step,
                        &ForkHandlers::inChild);
    }
  };
  if (!isReserved.exchange(true))
    pthread_atfork(before, inParent, inChild);
}

constinit int statusAtExit = 0;
constinit std::atomic<bool> hasExitBegun{false};
constinit thread_local bool isRenewingExitWatch = false;
/// Stands for a library of its own, so that its one exit handler can be taken off the list.
constinit char exitWatchOwner = 0;

[[gnu::destructor]] void finalise() {
  for (ExitStep step = ExitStep::Profile; step != ExitStep::Verdict;
       step = ExitStep(std::to_underlying(step) + 1))
    runExitStep(step);
  // A handler that is registered while the modules are finalised comes after all of them.
  auto last = [](int status, void *) {
    statusAtExit = status;
    runExitStep(ExitStep::Verdict);
  };
  on_exit(last, nullptr);
}

} // namespace

void atFork(ForkStep step, StepHandler before, StepHandler inParent, StepHandler inChild) {
  (new ForkHandlers{step, before, inParent, inChild})->enlist();
  reserveForkPlace<ForkStep::Gpus, ForkStep::Threads>();
  if (step == ForkStep::Sweeper)
    reserveForkPlace<ForkStep::Sweeper, ForkStep::Sweeper>();
}

void atExit(ExitStep step, StepHandler handler) {
  if (step == ExitStep::InTurn)
    std::atexit(handler);
  else
    (new ExitHandlers{step, handler})->enlist();
}

void runExitStep(ExitStep step) {
  ExitHandlers::run(ExitHandlers::newest, std::to_underlying(step), &ExitHandlers::before);
}

int exitStatus() { return statusAtExit; }

void watchForExit() {
  if (isExiting())
    return;
  // Exit handlers run newest first, so the handler is moved to the end of the list. Taking the old
  // one off the list runs it.
  isRenewingExitWatch = true;
  abi::__cxa_finalize(&exitWatchOwner);
  isRenewingExitWatch = false;
  auto handler = [](void *) {
    if (!isRenewingExitWatch)
      hasExitBegun = true;
  };
  abi::__cxa_atexit(handler, nullptr, &exitWatchOwner);
}

bool isExiting() { return hasExitBegun; }

} // namespace ferry

#include "observers/check/tasks/region_hooks.h"

#include "activity/stream.h"
#include "platform/call.h"
#include "platform/sandbox.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cstdarg>

namespace ferry::check {
namespace {

constinit thread_local int hookedLevel = 0;

struct Fork {
  /// libomp hands the region to its threads where no sanitizer can see it.
  static void enter(int32_t *gtid, int32_t *thread, void *self) {
    Fork &fork = *static_cast<Fork *>(self);
    fork.steps.load(std::memory_order_acquire);
    const llvm::SaveAndRestore level(hookedLevel, libomp::level());
    callWithWords(fork.body, {HostAddress(gtid).value(), HostAddress(thread).value()}, fork.words);
    if (!fork.isRehearsed)
      activity::emit(&Listener::waitEnd, WaitEvent{WaitEvent::Kind::All, nullptr});
    fork.steps.fetch_add(1, std::memory_order_release);
  }

  void run(const Ident *ident, bool isParallel, bool isTeams) {
    int32_t gtid = libomp::globalThreadNumber(ident), thread = 0;
    steps.store(1, std::memory_order_release);
    if (isParallel && !isRehearsed) {
      (isTeams ? libomp::forkTeams : libomp::forkCall)(ident, 1, enter, this);
    } else {
      libomp::beginSerialRegion(ident, gtid);
      enter(&gtid, &thread, this);
      libomp::endSerialRegion(ident, gtid);
    }
    steps.load(std::memory_order_acquire);
    // It waits for none of this task's children, but its constructs may have left data stale.
    if (!isRehearsed)
      activity::emit(&Listener::waitEnd,
                     WaitEvent{WaitEvent::Kind::Predecessors, reinterpret_cast<void *>(body)});
  }

  AnyFunction body;
  llvm::SmallVector<uint64_t, 16> words;
  std::atomic<int> steps;
  /// If not, a rehearsal that begins within it ends with it.
  const bool isRehearsed = sandbox::isCopy();
};

template <bool IsTeams> void onFork(const Ident *ident, int32_t count, AnyFunction body, ...) {
  Fork fork{body};
  va_list rest;
  va_start(rest, body);
  while (std::cmp_less(fork.words.size(), count))
    fork.words.push_back(va_arg(rest, uint64_t));
  va_end(rest);
  fork.run(ident, true, IsTeams);
}

void onForkIf(const Ident *ident, int32_t, AnyFunction body, int32_t isParallel, uint64_t shared) {
  Fork{body, {shared}}.run(ident, isParallel != 0, false);
}

} // namespace

void *regionHookFor(llvm::StringRef name) {
  return llvm::StringSwitch<void *>(name)
      .Case("__kmpc_fork_call", reinterpret_cast<void *>(onFork<false>))
      .Case("__kmpc_fork_teams", reinterpret_cast<void *>(onFork<true>))
      .Case("__kmpc_fork_call_if", reinterpret_cast<void *>(onForkIf))
      .Default(nullptr);
}

/// The end of a region of one thread is told whoever began it.
bool isInHookedRegion() { return libomp::level() == hookedLevel || libomp::threadCount() == 1; }

} // namespace ferry::check

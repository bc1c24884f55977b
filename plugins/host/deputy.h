// Threads of Ferry's own, each a fresh initial thread to libomp, for what some threads cannot do:
//
// - libomp keeps a team ready only for a thread that is in no active parallel region, and a hidden
//   helper thread cannot lead a team at all. Such a thread has a deputy lead it.
// - A hidden helper must not even enter a serial region, as other threads read its current team
//   whenever they make a `nowait` task. It borrows a sleeping deputy's thread id instead.
//
// A deputy serves one thread at a time, and is then kept for reuse. Usable in the child of a fork.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>
#include <semaphore.h>

namespace ferry::host {

class Deputy {
public:
  /// Null if none is idle and the system has no thread to give.
  static Deputy *take();
  void giveBack();

  /// Sleeps until the deputy has done `work`.
  void run(llvm::function_ref<void()> work);
  int32_t gtid() const { return gtid_; }

private:
  static Deputy *start();
  static void *serve(void *self);

  sem_t asked_{};
  sem_t done_{};
  llvm::function_ref<void()> work_;
  int32_t gtid_ = 0;
  Deputy *nextIdle_ = nullptr;
};

} // namespace ferry::host

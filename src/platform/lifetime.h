// The order of Ferry's steps at fork() and at exit. Layers above hand in their handlers, each once.
// Thread-safe, and free of locks.
#pragma once

#include "support/immortal.h"

#include <cstdint>

namespace ferry {

/// Before a fork the steps run from the first to the last, so this is an order of locks. After it
/// they run backwards, in the parent and in the child.
enum class ForkStep : uint8_t {
  Sweeper, ///< Leaves the drivers. This step alone comes before their own handlers.
  Gpus,    ///< Are lost to the child.
  Runtime, ///< Holds the registry, and waits for mapping steps on CPU devices.
  Checker, ///< Listeners are called within those steps.
  Profiler,
  Threads, ///< The child forgets those that it does not have.
};

using StepHandler = void (*)();

/// Any of the handlers may be null.
void atFork(ForkStep step, StepHandler before, StepHandler inParent, StepHandler inChild);

/// As immortal(), but a forked child gets a new T. For records of threads and of what they hold.
template <typename T> T &renewedInChild() {
  static T &instance =
      (atFork(ForkStep::Threads, nullptr, nullptr, [] { new (&immortal<T>()) T(); }),
       immortal<T>());
  return instance;
}

enum class ExitStep : uint8_t {
  /// Among the program's exit handlers and static destructors, of which the newest runs first.
  /// A tool's devices are finalised here, what is still mapped is printed, and a driver that
  /// cannot last until `Drivers` is ended.
  InTurn,
  // When the loader finalises Ferry: after all that links to it.
  Profile,
  Libomp, ///< It must not be started again. This also runs before libomp is finalised.
  Drivers,
  /// After every module's destructors, which may still unmap and free.
  Verdict,
};

void atExit(ExitStep step, StepHandler handler);
void runExitStep(ExitStep step);
/// What was passed to exit(). Only the last step knows it.
int exitStatus();

/// A library is unregistered in the same way at dlclose and at exit. At exit it must stay usable,
/// because destructors and other threads still offload. This makes isExiting() true before any
/// library that is registered by now is unregistered by exit().
void watchForExit();
bool isExiting();

} // namespace ferry

// A driver keeps state for each thread, such as CUDA's current context, which the program may
// change between any two calls into Ferry. So a plugin checks it before each driver call, except
// while it is known that none of the program's code has run since the last check.
#pragma once

namespace ferry {

/// While a true one lives, this thread runs no kernel, mapper or tool callback.
class UndisturbedThread {
public:
  explicit UndisturbedThread(bool isTrue) { known_ = isTrue ? &kUnchecked : nullptr; }
  ~UndisturbedThread() { known_ = nullptr; }
  UndisturbedThread(const UndisturbedThread &) = delete;
  UndisturbedThread &operator=(const UndisturbedThread &) = delete;

  /// Whether the thread still has `state`, from the last call of noteState().
  static bool hasState(const void *state) { return known_ && known_ == state; }
  /// Null says that the state is not known.
  static void noteState(const void *state) {
    if (known_)
      known_ = state;
  }

private:
  static constexpr char kUnchecked = 0;
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local const void *known_ =
      nullptr;
};

} // namespace ferry

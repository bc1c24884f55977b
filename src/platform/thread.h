// Ferry's own threads, and the ends of the program's. Thread-safe.
#pragma once

#include "support/error.h"

#include <memory>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace ferry {

struct ThreadOptions {
  /// Such a thread takes the signals that its starter takes. Any other blocks all but its own
  /// faults, so the program's handlers never run on it.
  bool runsProgramCode = false;
  /// The default stack may be huge, and counts against `ulimit -v`.
  bool hasSmallStack = false;
  /// Null stands for the starter's.
  const cpu_set_t *processors = nullptr;
};

/// A thread that must be joined or detached, once.
class Thread {
public:
  /// `name` has at most 15 characters. The thread frees its copy of `body`, if that has any state.
  template <typename Body>
  static Expected<Thread> start(const char *name, Body body, ThreadOptions options = {}) {
    if constexpr (std::is_empty_v<Body>) {
      return create(name, [](void *) -> void * { return Body{}(), nullptr; }, nullptr, options);
    } else {
      auto *copy = new Body(std::move(body));
      auto run = [](void *self) -> void * {
        (*std::unique_ptr<Body>(static_cast<Body *>(self)))();
        return nullptr;
      };
      Expected<Thread> thread = create(name, run, copy, options);
      if (!thread)
        delete copy;
      return thread;
    }
  }

  void join() const { pthread_join(handle_, nullptr); }
  void detach() const { pthread_detach(handle_); }

private:
  static Expected<Thread> create(const char *name, void *(*run)(void *), void *argument,
                                 ThreadOptions options);

  pthread_t handle_{};
};

/// Starts a thread that nobody waits for.
template <typename Body>
Error startThread(const char *name, Body body, ThreadOptions options = {}) {
  FERRY_TRY_ASSIGN(Thread thread, Thread::start(name, std::move(body), options));
  thread.detach();
  return Error::success();
}

/// As gettid(), which needs glibc 2.30.
inline pid_t systemThreadId() { return static_cast<pid_t>(syscall(SYS_gettid)); }

/// The one that runs main, or that made this process by fork().
inline bool isFirstThread() { return systemThreadId() == getpid(); }

/// Calls `End(value)` when this thread ends, but not at exit. Unlike a thread_local destructor, it
/// does not wait for the dynamic loader, and also runs after one that offloads again.
template <void (*End)(void *)> bool atThreadEnd(void *value) {
  static pthread_key_t key;
  static const bool hasKey = pthread_key_create(&key, End) == 0;
  return hasKey && pthread_setspecific(key, value) == 0;
}

/// Calls `End` when this thread ends or calls exit(), before libomp hears of that and before any
/// exit handler. It waits for the dynamic loader.
template <void (*End)()> void beforeThreadOrProcessEnds() {
  struct Ending {
    ~Ending() { End(); }
  };
  [[maybe_unused]] static thread_local const Ending ending;
}

} // namespace ferry

// The one stream of what the runtime does. Emitters test isOn() first, so that it costs one branch
// when nobody listens.
#pragma once

#include "activity/listener.h"
#include "support/lock.h"

#include <atomic>

namespace ferry::activity {

namespace detail {
inline constinit std::atomic<size_t> listenerCount{0};
} // namespace detail

inline bool isOn() {
  return __builtin_expect(detail::listenerCount.load(std::memory_order_relaxed) != 0, false);
}

/// Adds a listener for good. Thread-safe.
void subscribe(Listener &listener);

llvm::ArrayRef<Listener *> listeners();
bool needsCompletion();

template <typename... Parameters, typename... Arguments>
[[gnu::cold, gnu::noinline]] void emit(void (Listener::*event)(Parameters...),
                                       Arguments &&...arguments) {
  assertMayCallAnything();
  for (Listener *listener : listeners())
    (listener->*event)(arguments...);
}

/// Tells of a wait for as long as it lives.
class ObservedWait {
public:
  explicit ObservedWait(const WaitEvent &event) : event_(event) {
    if (isOn())
      emit(&Listener::waitBegin, event_);
  }
  ~ObservedWait() {
    if (isOn())
      emit(&Listener::waitEnd, event_);
  }
  ObservedWait(const ObservedWait &) = delete;
  ObservedWait &operator=(const ObservedWait &) = delete;

private:
  const WaitEvent event_;
};

/// Runs `work` as that of the task of this number, which is 0 if nobody listens.
template <typename Work> void asTask(uint64_t number, Work work) {
  if (number != 0) [[unlikely]]
    emit(&Listener::taskEntered, number);
  work();
  if (number != 0) [[unlikely]]
    emit(&Listener::taskLeft);
}

} // namespace ferry::activity

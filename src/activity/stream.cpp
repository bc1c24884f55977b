#include "activity/stream.h"

#include "support/lock.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::activity {
namespace {

constexpr size_t kMostListeners = 8;
constinit std::array<Listener *, kMostListeners> subscribed{};
/// A tool and __tgt_set_info_flag may come at any time, on any threads.
constinit SpinLock subscribing;

} // namespace

void subscribe(Listener &listener) {
  Locked locked(subscribing);
  size_t count = detail::listenerCount.load(std::memory_order_relaxed);
  subscribed.at(count) = &listener;
  detail::listenerCount.store(count + 1, std::memory_order_release);
}

llvm::ArrayRef<Listener *> listeners() {
  return {subscribed.data(), detail::listenerCount.load(std::memory_order_acquire)};
}

bool needsCompletion() {
  return llvm::any_of(listeners(), [](Listener *listener) { return listener->needsCompletion(); });
}

} // namespace ferry::activity

#include "support/host_pause.h"

#include "support/ident.h"
#include "support/module_imports.h"

#include <atomic>
#include <utility>

extern "C" {
int __kmpc_pause_resource(int kind);
int32_t __kmpc_global_thread_num(const ferry::Ident *);
}

namespace ferry {
namespace {

struct PauseWatcher {
  void (*prepare)(PauseKind);
  const PauseWatcher *next;
};

constinit std::atomic<const PauseWatcher *> pauseWatchers{nullptr};
constinit std::atomic<bool> isLibompKept{false};

int pauseHost(int kind) {
  if (kind == std::to_underlying(PauseKind::Soft) || kind == std::to_underlying(PauseKind::Hard))
    for (const PauseWatcher *watcher = pauseWatchers; watcher; watcher = watcher->next)
      watcher->prepare(static_cast<PauseKind>(kind));
  if (kind != std::to_underlying(PauseKind::Hard))
    return __kmpc_pause_resource(kind);
  if (!isLibompKept) {
    const int failure = __kmpc_pause_resource(kind);
    // This thread keeps its old id, which would go to any other that started libomp again.
    __kmpc_global_thread_num(&kNowhere);
    return failure;
  }
  constexpr int kResume = 0; // libomp refuses to pause twice.
  __kmpc_pause_resource(kResume);
  return __kmpc_pause_resource(std::to_underlying(PauseKind::Soft));
}

void interceptPause() {
  static constinit std::atomic<bool> isIntercepted{false};
  const link_map *libomp = linkMapOf(reinterpret_cast<void *>(__kmpc_pause_resource));
  if (libomp && !isIntercepted.exchange(true))
    redirectOwnCalls(*libomp, "__kmpc_pause_resource", reinterpret_cast<void *>(pauseHost));
}

} // namespace

void beforeHostPause(void (*prepare)(PauseKind)) {
  auto *watcher = new PauseWatcher{prepare, pauseWatchers};
  while (!pauseWatchers.compare_exchange_weak(watcher->next, watcher))
    ;
  interceptPause();
}

void keepLibompThroughPauses() {
  if (!isLibompKept.load(std::memory_order_relaxed) && !isLibompKept.exchange(true))
    interceptPause();
}

} // namespace ferry

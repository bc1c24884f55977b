#include "support/host_pause.h"

#include "support/module_imports.h"

#include <atomic>

extern "C" int __kmpc_pause_resource(int kind);

namespace ferry {
namespace {

struct PauseWatcher {
  void (*prepare)(PauseKind);
  const PauseWatcher *next;
};

constinit std::atomic<const PauseWatcher *> pauseWatchers{nullptr};

int pauseHost(int kind) {
  if (kind == static_cast<int>(PauseKind::Soft) || kind == static_cast<int>(PauseKind::Hard))
    for (const PauseWatcher *watcher = pauseWatchers; watcher; watcher = watcher->next)
      watcher->prepare(static_cast<PauseKind>(kind));
  return __kmpc_pause_resource(kind);
}

} // namespace

void beforeHostPause(void (*prepare)(PauseKind)) {
  auto *watcher = new PauseWatcher{prepare, pauseWatchers};
  while (!pauseWatchers.compare_exchange_weak(watcher->next, watcher))
    ;
  if (const link_map *libomp = linkMapOf(reinterpret_cast<void *>(__kmpc_pause_resource)))
    redirectOwnCalls(*libomp, "__kmpc_pause_resource", reinterpret_cast<void *>(pauseHost));
}

} // namespace ferry

#include "plugins/host/driven_loop.h"

#include "plugins/host/context.h"
#include "plugins/host/regions.h"
#include "plugins/host/static_loop.h"

namespace ferry::host {
namespace {

std::atomic_ref<uint64_t> progressOf(uint64_t thread) {
  return std::atomic_ref(threadContext.siblings->progress[thread]);
}

bool sharesLoops() { return threadContext.state == Context::State::InForkedRegion; }

void shareAmongTeams(uint64_t trips, uint64_t chunk, ChunkBody body) {
  ++threadContext.openLoops;
  forEachChunk(trips, chunk, thisTeam(), body);
  --threadContext.openLoops;
}

} // namespace

void runWorksharingLoop(const Ident *location, uint64_t trips, uint64_t chunk, ChunkBody body) {
  const Worker thread = thisThread();
  const uint64_t before = sharesLoops() ? progressOf(thread.number).load() : 0;
  auto reach = [&](uint64_t iteration) {
    if (sharesLoops())
      progressOf(thread.number).store(before + iteration, std::memory_order_release);
  };
  threadContext.isInDrivenLoop = true;
  forEachChunk(trips, chunk, thread, [&](uint64_t first, uint64_t size) {
    reach(first);
    body(first, size);
  });
  reach(trips);
  threadContext.isInDrivenLoop = false;
  awaitTeam(location, threadId());
}

void runDistributeLoop(uint64_t trips, uint64_t chunk, ChunkBody body) {
  // flang 22 passes no chunk size, so any of these loops may have one.
  if (threadContext.acceptsChunks())
    shareAmongTeams(trips, chunk, body);
}

void runCombinedLoop(uint64_t trips, uint64_t teamChunk, uint64_t threadChunk, ChunkBody body) {
  shareAmongTeams(trips, teamChunk, [&](uint64_t begin, uint64_t teamTrips) {
    forEachChunk(teamTrips, threadChunk, thisThread(),
                 [&](uint64_t first, uint64_t size) { body(begin + first, size); });
  });
  threadContext.reducesLeague = true;
}

void awaitEarlierIterations() {
  if (!sharesLoops())
    return;
  const Worker thread = thisThread();
  const uint64_t own = progressOf(thread.number).load(std::memory_order_relaxed);
  for (uint64_t other = 0; other != thread.count; ++other)
    for (Backoff backoff; progressOf(other).load(std::memory_order_acquire) < own;)
      backoff.pause();
}

} // namespace ferry::host

#include "plugins/host/driven_loop.h"

#include "plugins/host/context.h"
#include "plugins/host/regions.h"

namespace ferry::host {
namespace {

std::atomic_ref<uint64_t> progressOf(uint64_t thread) {
  return std::atomic_ref(threadContext.siblings->progress[thread].reached);
}

bool sharesLoops() { return threadContext.state == Context::State::InForkedRegion; }

/// Keeps a `distribute` loop counted as open from its first call to its last.
Iterations inDistributeLoop(uint64_t from, Iterations next) {
  threadContext.openLoops += (from == 0 ? 1 : 0) - (next.empty() ? 1 : 0);
  return next;
}

} // namespace

Iterations nextOfWorksharingLoop(const Ident *location, uint64_t trips, uint64_t chunk,
                                 uint64_t from) {
  const Worker thread = thisThread();
  const Iterations next = chunkAfter(from, trips, chunk, thread);
  if (sharesLoops()) {
    uint64_t &before = threadContext.siblings->progress[thread.number].inEarlierLoops;
    progressOf(thread.number)
        .store(next.empty() ? before += trips : before + next.begin, std::memory_order_release);
  }
  threadContext.isInDrivenLoop = !next.empty();
  if (next.empty())
    awaitTeam(location, threadId());
  return next;
}

Iterations nextOfDistributeLoop(uint64_t trips, uint64_t chunk, uint64_t from) {
  // flang 22 passes no chunk size, so any of these loops may have one.
  if (from == 0 && !threadContext.acceptsChunks())
    return {};
  return inDistributeLoop(from, chunkAfter(from, trips, chunk, thisTeam()));
}

Iterations nextOfCombinedLoop(uint64_t trips, uint64_t teamChunk, uint64_t threadChunk,
                              uint64_t from) {
  Iterations team{from, from};
  while (team = chunkAfter(team.end, trips, teamChunk, thisTeam()), !team.empty()) {
    const Iterations own = chunkAfter(std::max(from, team.begin) - team.begin,
                                      team.end - team.begin, threadChunk, thisThread());
    if (!own.empty())
      return inDistributeLoop(from, {team.begin + own.begin, team.begin + own.end});
  }
  threadContext.reducesLeague = true;
  return inDistributeLoop(from, {});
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

#include "plugins/host/reduction.h"

#include "plugins/host/context.h"
#include "plugins/host/regions.h"

namespace ferry::host {
namespace {

/// A thread that is cancelled may never take its turn.
bool isLeftToLibomp(const Context &context) {
  return context.state == Context::State::Outside ||
         (context.state == Context::State::InForkedRegion && context.controls().isCancellable);
}

/// A `parallel` whose `if` is false keeps the context of the region around it.
bool hasSiblings(const Context &context) { return !context.isAlone() && libomp::threadCount() > 1; }

bool isAmongTeams(const Context &context) {
  return context.openLoops == 0 && (context.level == 0 || context.reducesLeague);
}

void takeTurn(TeamTurn &turn) {
  turn.isTaken = true;
  if (!turn.turns.hasCome(turn.ticket))
    turn.waited += timeOf([&] { turn.turns.await(turn.ticket); });
}

} // namespace

template <bool Waits>
int32_t beginReduction(const Ident *location, int32_t gtid, int32_t count, uint64_t size,
                       void *items, libomp::Combiner combine, void *lock) {
  constexpr int32_t kDoNothing = 0, kCombineNow = 1;
  const Context &context = threadContext;
  if (context.isLeagueVoid())
    return kDoNothing;
  if (TeamTurn *turn = context.teamTurn; turn && isAmongTeams(context))
    thisThread().number == 0 ? takeTurn(*turn) : turn->turns.await(turn->ticket);
  if (isLeftToLibomp(context))
    return (Waits ? libomp::reduce : libomp::reduceNowait)(location, gtid, count, size, items,
                                                           combine, lock);
  if (hasSiblings(context))
    context.siblings->turns.await(context.threadTicket);
  return kCombineNow;
}

template <bool Waits> void endReduction(const Ident *location, int32_t gtid, void *lock) {
  Context &context = threadContext;
  if (isLeftToLibomp(context))
    return (Waits ? libomp::endReduce : libomp::endReduceNowait)(location, gtid, lock);
  if (hasSiblings(context)) {
    context.siblings->turns.pass(context.threadTicket);
    context.threadTicket += libomp::threadCount();
  }
  if (Waits)
    awaitTeam(location, gtid);
}

template decltype(beginReduction<true>) beginReduction<true>;
template decltype(beginReduction<false>) beginReduction<false>;
template decltype(endReduction<true>) endReduction<true>;
template decltype(endReduction<false>) endReduction<false>;

} // namespace ferry::host

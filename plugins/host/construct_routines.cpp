// The `__kmpc_` entry points of imports.h. Their signatures are libomp's.
#include "plugins/host/context.h"
#include "plugins/host/imports.h"
#include "plugins/host/libomp.h"
#include "plugins/host/regions.h"
#include "plugins/host/static_loop.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringSwitch.h"

#include <cstdarg>

namespace ferry::host {
namespace {

int32_t askThreadId(const Ident *) { return threadId(); }

void pushThreads(const Ident *, int32_t, int32_t count) { threadContext.pending.threads = count; }
void pushBinding(const Ident *, int32_t, int32_t kind) { threadContext.pending.binding = kind; }

void pushTeams(const Ident *, int32_t, int32_t count, int32_t threadLimit) {
  threadContext.pending.teams = count;
  threadContext.pending.teamThreadLimit = threadLimit;
}

void pushTeamRange(const Ident *location, int32_t gtid, int32_t, int32_t most,
                   int32_t threadLimit) {
  pushTeams(location, gtid, most, threadLimit);
}

/// A `parallel` whose `if` is false uses up its clauses too.
void beginSerialParallel(const Ident *location, int32_t gtid) {
  threadContext.pending = {};
  ++threadContext.level;
  libomp::beginSerialRegion(location, gtid);
}

void endSerialParallel(const Ident *location, int32_t gtid) {
  libomp::endSerialRegion(location, gtid);
  --threadContext.level;
}

/// An outlined region with what it captured.
struct Outlined {
  AnyFunction function;
  llvm::SmallVector<uint64_t, 32> words;

  Outlined(AnyFunction outlined, int32_t count, va_list captured) : function(outlined) {
    for (int32_t index = 0; index < count; ++index)
      words.push_back(va_arg(captured, uint64_t));
  }

  void operator()(int32_t gtid, int32_t threadNumber) const {
    callWithWords(function,
                  {reinterpret_cast<uintptr_t>(&gtid), reinterpret_cast<uintptr_t>(&threadNumber)},
                  words);
  }
};

void forkTeams(const Ident *, int32_t count, AnyFunction function, ...) {
  va_list captured;
  va_start(captured, function);
  const Outlined region(function, count, captured);
  va_end(captured);
  runTeams([&] { region(threadId(), 0); });
}

void forkParallel(const Ident *, int32_t count, AnyFunction function, ...) {
  va_list captured;
  va_start(captured, function);
  const Outlined region(function, count, captured);
  va_end(captured);
  runParallel(region);
}

void forkParallelIf(const Ident *location, int32_t, AnyFunction function, int32_t condition,
                    void *captured) {
  if (condition == 0)
    threadContext.pending.threads = 1;
  forkParallel(location, 1, function, captured);
}

/// libomp sees each team as alone, and would let them all update the result at once.
template <auto Reduce>
int32_t beginReduction(const Ident *location, int32_t gtid, int32_t count, uint64_t size,
                       void *items, libomp::Combiner combine, void *lock) FERRY_DYNAMIC_LOCKING {
  constexpr int32_t kCombineNow = 1;
  SpinLock *leagueLock = threadContext.leagueLock;
  if (!leagueLock)
    return Reduce(location, gtid, count, size, items, combine, lock);
  leagueLock->lock();
  return kCombineNow;
}

template <bool Waits>
void endReduction(const Ident *location, int32_t gtid, void *lock) FERRY_DYNAMIC_LOCKING {
  SpinLock *leagueLock = threadContext.leagueLock;
  if (!leagueLock)
    return (Waits ? libomp::endReduce : libomp::endReduceNowait)(location, gtid, lock);
  leagueLock->unlock();
  if (Waits)
    libomp::barrier(location, gtid);
}

/// Values of libomp's `sched_type`.
enum StaticSchedule : uint8_t {
  kStaticChunked = 33,
  kStaticSimdChunked = 45,
  kDistributeChunked = 91,
  kDistribute = 92,
};

/// Narrows `lower` and `upper`, both inclusive, to this team's or thread's first chunk.
template <typename Index, typename Step = std::make_signed_t<Index>>
void beginStaticLoop(const Ident *, int32_t, int32_t schedule, int32_t *isLast, Index *lower,
                     Index *upper, Step *stride, Step step, Step chunk) {
  constexpr int32_t kKindBits = 0xffff; // The modifiers are above them.
  const int32_t kind = schedule & kKindBits;
  const bool isChunked =
      kind == kStaticChunked || kind == kStaticSimdChunked || kind == kDistributeChunked;
  const Worker worker =
      kind == kDistribute || kind == kDistributeChunked ? thisTeam() : thisThread();

  // Unsigned arithmetic wraps, which suits both directions and both kinds of index.
  using Unsigned = std::make_unsigned_t<Index>;
  const auto first = static_cast<Unsigned>(*lower);
  const auto last = static_cast<Unsigned>(*upper);
  const auto by = static_cast<Unsigned>(step);
  uint64_t trips = 0;
  if (step > 0 ? *lower <= *upper : *upper <= *lower)
    trips = uint64_t{step == 1  ? last - first
                     : step > 0 ? (last - first) / by
                                : (first - last) / -by} +
            1;

  LoopShare share = shareOfLoop(trips, isChunked ? std::max<Step>(chunk, 1) : 0, worker);
  if (isLast)
    *isLast = share.hasLastIteration ? 1 : 0;
  *stride = static_cast<Step>(share.stride * by);
  if (share.size != 0) {
    *lower = static_cast<Index>(first + share.first * by);
    *upper = static_cast<Index>(first + (share.first + share.size - 1) * by);
  } else if (trips != 0) {
    *lower = static_cast<Index>(last + by);
  }
}

void endStaticLoop(const Ident *, int32_t) {}

/// With a nonmonotonic schedule, libomp lets the thread that ran the last iteration go on to
/// earlier ones, which loses `lastprivate` values. A monotonic schedule is always allowed instead.
template <auto Begin, typename Index, typename Step = std::make_signed_t<Index>>
void beginDynamicLoop(const Ident *location, int32_t gtid, int32_t schedule, Index lower,
                      Index upper, Step step, Step chunk) {
  constexpr int32_t kMonotonic = 1 << 29;
  constexpr int32_t kNonmonotonic = 1 << 30;
  if ((schedule & kNonmonotonic) != 0)
    schedule = (schedule & ~kNonmonotonic) | kMonotonic;
  threadContext.leftTraces = true;
  Begin(location, gtid, schedule, lower, upper, step, chunk);
}

void *detachTask(const Ident *location, int32_t gtid, void *task) {
  threadContext.leftTraces = true;
  return libomp::detachTask(location, gtid, task);
}

} // namespace

AnyFunction findConstructRoutine(llvm::StringRef name) {
  return llvm::StringSwitch<AnyFunction>(name)
      .Case("global_thread_num", anyFunction(askThreadId))
      .Case("push_num_threads", anyFunction(pushThreads))
      .Case("push_num_threads_strict", anyFunction(pushThreads))
      .Case("push_proc_bind", anyFunction(pushBinding))
      .Case("push_num_teams", anyFunction(pushTeams))
      .Case("push_num_teams_51", anyFunction(pushTeamRange))
      .Case("serialized_parallel", anyFunction(beginSerialParallel))
      .Case("end_serialized_parallel", anyFunction(endSerialParallel))
      .Case("fork_teams", anyFunction(forkTeams))
      .Case("fork_call", anyFunction(forkParallel))
      .Case("fork_call_if", anyFunction(forkParallelIf))
      .Case("reduce", anyFunction(beginReduction<libomp::reduce>))
      .Case("reduce_nowait", anyFunction(beginReduction<libomp::reduceNowait>))
      .Case("end_reduce", anyFunction(endReduction<true>))
      .Case("end_reduce_nowait", anyFunction(endReduction<false>))
      .Case("for_static_init_4", anyFunction(beginStaticLoop<int32_t>))
      .Case("for_static_init_4u", anyFunction(beginStaticLoop<uint32_t>))
      .Case("for_static_init_8", anyFunction(beginStaticLoop<int64_t>))
      .Case("for_static_init_8u", anyFunction(beginStaticLoop<uint64_t>))
      .Case("for_static_fini", anyFunction(endStaticLoop))
      .Case("dispatch_init_4", anyFunction(beginDynamicLoop<libomp::beginLoop4, int32_t>))
      .Case("dispatch_init_4u", anyFunction(beginDynamicLoop<libomp::beginLoop4u, uint32_t>))
      .Case("dispatch_init_8", anyFunction(beginDynamicLoop<libomp::beginLoop8, int64_t>))
      .Case("dispatch_init_8u", anyFunction(beginDynamicLoop<libomp::beginLoop8u, uint64_t>))
      .Case("task_allow_completion_event", anyFunction(detachTask))
      .Default(nullptr);
}

} // namespace ferry::host

// Entry points for images that run on CPU devices. flang generates the same calls for them as for
// a GPU, whose device runtime is linked into the image; a CPU image is linked against this library.
#include "api/export.h"
#include "plugins/host/call.h"
#include "plugins/host/context.h"
#include "plugins/host/libomp.h"
#include "plugins/host/regions.h"
#include "plugins/host/static_loop.h"

#include <utility>

namespace ferry::host {
namespace {

/// Takes an iteration, counted from 0, and what the loop captured.
template <typename Index> using LoopBody = void (*)(Index, void *);

template <typename Index>
void shareAmongThreads(LoopBody<Index> body, void *captured, uint64_t begin, uint64_t trips,
                       Index chunk) {
  forEachChunk(trips, chunk, thisThread(), [=](uint64_t first, uint64_t size) {
    for (uint64_t index = begin + first; index != begin + first + size; ++index)
      body(static_cast<Index>(index), captured);
  });
}

template <typename Run> void shareAmongTeams(uint64_t trips, uint64_t chunk, Run run) {
  // A reduction inside an iteration is the team's own affair.
  SpinLock *leagueLock = std::exchange(threadContext.leagueLock, nullptr);
  forEachChunk(trips, chunk, thisTeam(), run);
  threadContext.leagueLock = leagueLock;
}

} // namespace

/// -1 lets the calling thread run the region. Only one thread of each team enters a kernel.
FERRY_EXPORT int32_t __kmpc_target_init(void *, void *) { return -1; }
FERRY_EXPORT void __kmpc_target_deinit() {}

FERRY_EXPORT void __kmpc_parallel_60(const Ident *, int32_t, int32_t condition, int32_t threads,
                                     int32_t binding, AnyFunction region, void *,
                                     const uint64_t *captured, int64_t count, int32_t) {
  threadContext.pending = {condition != 0 ? std::max(threads, 0) : 1, std::max(binding, 0)};
  runParallel([=](int32_t gtid, int32_t thread) {
    callWithWords(region,
                  {reinterpret_cast<uintptr_t>(&gtid), reinterpret_cast<uintptr_t>(&thread)},
                  {captured, static_cast<size_t>(count)});
  });
}

#define FERRY_DEFINE_STATIC_LOOPS(suffix, Index)                                                   \
  FERRY_EXPORT void __kmpc_for_static_loop_##suffix(const Ident *, LoopBody<Index> body,           \
                                                    void *captured, Index trips, Index,            \
                                                    Index chunk, uint8_t) {                        \
    shareAmongThreads(body, captured, 0, trips, chunk);                                            \
  }                                                                                                \
  FERRY_EXPORT void __kmpc_distribute_static_loop_##suffix(                                        \
      const Ident *, LoopBody<Index> body, void *captured, Index trips, Index chunk, uint8_t) {    \
    shareAmongTeams(trips, chunk, [=](uint64_t first, uint64_t size) {                             \
      for (uint64_t index = first; index != first + size; ++index)                                 \
        body(static_cast<Index>(index), captured);                                                 \
    });                                                                                            \
  }                                                                                                \
  FERRY_EXPORT void __kmpc_distribute_for_static_loop_##suffix(                                    \
      const Ident *, LoopBody<Index> body, void *captured, Index trips, Index, Index teamChunk,    \
      Index threadChunk, uint8_t) {                                                                \
    shareAmongTeams(trips, teamChunk, [=](uint64_t first, uint64_t size) {                         \
      shareAmongThreads(body, captured, first, size, threadChunk);                                 \
    });                                                                                            \
  }

FERRY_DEFINE_STATIC_LOOPS(4u, uint32_t)
FERRY_DEFINE_STATIC_LOOPS(8u, uint64_t)
#undef FERRY_DEFINE_STATIC_LOOPS

/// Lets clang 23's images link. Each is bound to its own device's table when it is loaded, so only
/// host code arrives here, and its pointers need no translation.
FERRY_EXPORT void *__llvm_omp_indirect_call_lookup(void *function) { return function; }

} // namespace ferry::host

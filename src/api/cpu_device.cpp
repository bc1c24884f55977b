// Entry points for images that run on CPU devices. flang generates the same calls for them as for
// a GPU, whose device runtime is linked into the image; a CPU image is linked against this library.
#include "api/export.h"
#include "api/loop_drivers.h"
#include "platform/call.h"
#include "plugins/common/gpu/gpu_kernel.h"
#include "plugins/host/context.h"
#include "plugins/host/driven_loop.h"
#include "plugins/host/regions.h"

namespace ferry::host {

/// -1 lets the calling thread run the region. Only one thread of each team enters a kernel.
FERRY_EXPORT int32_t __kmpc_target_init(const uint8_t *environment, void *) {
  // Where each team of a `distribute parallel do` has one iteration, more threads would be idle.
  if (threadContext.hasOneIteration() &&
      static_cast<ExecutionMode>(environment[KernelEnvironment::kModeAt]) == ExecutionMode::Spmd)
    threadContext.threads = threadContext.threadLimit = 1;
  return -1;
}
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

FERRY_EXPORT FerryChunk ferry_cpu_device_next_chunk(const void *location, FerryLoop kind,
                                                    uint64_t trips, uint64_t teamChunk,
                                                    uint64_t threadChunk, uint64_t from) {
  Iterations next;
  if (kind == FerryLoop::Worksharing)
    next = nextOfWorksharingLoop(static_cast<const Ident *>(location), trips, threadChunk, from);
  else if (kind == FerryLoop::Distribute)
    next = nextOfDistributeLoop(trips, teamChunk, from);
  else
    next = nextOfCombinedLoop(trips, teamChunk, threadChunk, from);
  return {next.begin, next.end};
}

/// Lets clang 23's images link. Each is bound to its own device's table when it is loaded, so only
/// host code arrives here, and its pointers need no translation.
FERRY_EXPORT void *__llvm_omp_indirect_call_lookup(void *function) { return function; }

} // namespace ferry::host

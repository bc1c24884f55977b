// flang hands the runtime a loop's body as a function of one iteration, and these call it.
//
// They are part of the library, and are also shipped as bitcode. With that, flang inlines
// driver and body, and vectorises the loop, since neither argument escapes.
#include "api/loop_drivers.h"

#ifdef FERRY_AS_BITCODE
#define FERRY_DRIVER FERRY_EXPORT __attribute__((always_inline))
#else
#define FERRY_DRIVER FERRY_EXPORT
#endif

namespace {

template <typename Index>
[[gnu::always_inline]] inline void drive(const void *location, FerryLoop kind,
                                         void (*body)(Index, void *), void *captured, Index trips,
                                         Index teamChunk, Index threadChunk) {
  for (FerryChunk chunk{0, 0};;) {
    chunk = ferry_cpu_device_next_chunk(location, kind, trips, teamChunk, threadChunk, chunk.end);
    if (chunk.begin == chunk.end)
      return;
    // Saying that the index stays in range lets the optimiser widen it.
    for (uint64_t index = chunk.begin; index < chunk.end && index < trips; ++index)
      body(static_cast<Index>(index), captured);
  }
}

} // namespace

#define FERRY_DEFINE_LOOP_DRIVERS(suffix, Index)                                                   \
  FERRY_DRIVER void __kmpc_for_static_loop_##suffix(const void *location,                          \
                                                    void (*body)(Index, void *), void *captured,   \
                                                    Index trips, Index, Index chunk, uint8_t) {    \
    drive<Index>(location, FerryLoop::Worksharing, body, captured, trips, 0, chunk);               \
  }                                                                                                \
  FERRY_DRIVER void __kmpc_distribute_static_loop_##suffix(                                        \
      const void *location, void (*body)(Index, void *), void *captured, Index trips, Index chunk, \
      uint8_t) {                                                                                   \
    drive<Index>(location, FerryLoop::Distribute, body, captured, trips, chunk, 0);                \
  }                                                                                                \
  FERRY_DRIVER void __kmpc_distribute_for_static_loop_##suffix(                                    \
      const void *location, void (*body)(Index, void *), void *captured, Index trips, Index,       \
      Index teamChunk, Index threadChunk, uint8_t) {                                               \
    drive<Index>(location, FerryLoop::Combined, body, captured, trips, teamChunk, threadChunk);    \
  }

FERRY_DEFINE_LOOP_DRIVERS(4u, uint32_t)
FERRY_DEFINE_LOOP_DRIVERS(8u, uint64_t)

// flang's loops, which the runtime drives (api/loop_drivers.cpp).
#pragma once

#include "plugins/host/static_loop.h"
#include "support/ident.h"

namespace ferry::host {

// Each gives this thread's next iterations. `from` is 0 to begin the loop, and then the end of the
// last ones. If there are none, the loop has ended.

/// `do`. It always ends with a barrier: flang emits none, and does not pass `nowait` on.
Iterations nextOfWorksharingLoop(const Ident *location, uint64_t trips, uint64_t chunk,
                                 uint64_t from);
/// `distribute`.
Iterations nextOfDistributeLoop(uint64_t trips, uint64_t chunk, uint64_t from);
/// `distribute parallel do`, from inside its `parallel`.
Iterations nextOfCombinedLoop(uint64_t trips, uint64_t teamChunk, uint64_t threadChunk,
                              uint64_t from);

/// The start of an `ordered` region in a `do`.
void awaitEarlierIterations();

} // namespace ferry::host

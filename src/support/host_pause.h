// Tells of omp_pause_resource for the host, and of omp_pause_resource_all. libomp has no hook for
// the first, so its own call to __kmpc_pause_resource is redirected.
#pragma once

#include <cstdint>

namespace ferry {

/// The values are those of omp_pause_resource_t.
enum class PauseKind : uint8_t { Soft = 1, Hard = 2 };

/// From now on, the pausing thread calls `prepare` before libomp pauses. Thread-safe. It calls the
/// dynamic loader.
void beforeHostPause(void (*prepare)(PauseKind));

/// libomp survives a hard pause only if it has no other initial thread and no hidden helpers. Call
/// this when there may be one: from then on a hard pause is a soft one, as OpenMP allows.
void keepLibompThroughPauses();

} // namespace ferry

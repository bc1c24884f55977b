// What the loop drivers ask of the runtime. Programs hold copies of the drivers, so this is a
// lasting interface. It includes nothing of Ferry's, as it is also compiled to bitcode.
#pragma once

#include "api/export.h"

#include <stdint.h> // NOLINT(modernize-deprecated-headers): the bitcode has no C++ library.

enum class FerryLoop : uint8_t {
  Worksharing, ///< `do`.
  Distribute,
  Combined, ///< `distribute parallel do`, from inside its `parallel`.
};

/// Iterations are counted from 0.
struct FerryChunk {
  uint64_t begin;
  uint64_t end;
};

/// This thread's next iterations. `from` is 0 to begin the loop, and then the last chunk's end.
/// An empty chunk has ended the loop. A chunk size of 0 gives each team or thread one block.
FERRY_EXPORT FerryChunk ferry_cpu_device_next_chunk(const void *location, FerryLoop kind,
                                                    uint64_t trips, uint64_t teamChunk,
                                                    uint64_t threadChunk, uint64_t from);

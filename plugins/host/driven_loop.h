// flang's loops, which the runtime drives: it gets the body as a function, and calls it.
#pragma once

#include "support/ident.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <cstdint>

namespace ferry::host {

/// Runs `size` iterations from `first`. They are counted from 0.
using ChunkBody = llvm::function_ref<void(uint64_t first, uint64_t size)>;

/// `do`. It always ends with a barrier: flang emits none, and does not pass `nowait` on.
void runWorksharingLoop(const Ident *location, uint64_t trips, uint64_t chunk, ChunkBody body);
/// `distribute`.
void runDistributeLoop(uint64_t trips, uint64_t chunk, ChunkBody body);
/// `distribute parallel do`, from inside its `parallel`.
void runCombinedLoop(uint64_t trips, uint64_t teamChunk, uint64_t threadChunk, ChunkBody body);

/// The start of an `ordered` region in a `do`.
void awaitEarlierIterations();

} // namespace ferry::host

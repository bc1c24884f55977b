// Static schedules: which iterations of a loop fall to one of several teams or threads.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ferry::host {

/// One among `count` that share a loop.
struct Worker {
  uint64_t number = 0;
  uint64_t count = 1;
};

/// Chunks of `size` iterations that start at `first` and every `stride` after it. The last one may
/// reach past the end of the loop. A worker with nothing to do has size 0.
struct LoopShare {
  uint64_t first = 0;
  uint64_t size = 0;
  uint64_t stride = 1;
  bool hasLastIteration = false;
};

/// With a `chunk` of 0, each worker gets one chunk, and their sizes differ by at most one.
inline LoopShare shareOfLoop(uint64_t trips, uint64_t chunk, Worker worker) {
  if (trips == 0)
    return {};
  if (worker.count == 1 && chunk == 0)
    return {0, trips, trips, true};
  if (chunk == 0) {
    uint64_t least = trips / worker.count;
    uint64_t longer = trips % worker.count;
    uint64_t first = worker.number * least + std::min(worker.number, longer);
    uint64_t size = least + (worker.number < longer ? 1 : 0);
    // A longer stride could overflow the loop's own counter.
    return size == 0 ? LoopShare{} : LoopShare{first, size, trips - first, first + size == trips};
  }
  chunk = std::min(chunk, trips);
  uint64_t chunks = (trips - 1) / chunk + 1;
  if (worker.number >= chunks)
    return {};
  uint64_t first = worker.number * chunk;
  uint64_t stride = worker.number + worker.count < chunks ? chunk * worker.count : trips - first;
  return {first, std::min(chunk, trips - first), stride,
          (chunks - 1) % worker.count == worker.number};
}

/// Whether some worker that adds its stride after each chunk would count beyond `most`.
inline bool stepsPast(uint64_t most, uint64_t trips, uint64_t chunk, uint64_t workers) {
  if (trips <= most / 2) // A stride is shorter than the loop.
    return false;
  const uint64_t lastChunk = (trips - 1) / chunk;
  return lastChunk >= workers && chunk * workers > most - lastChunk * chunk;
}

struct Iterations {
  bool empty() const { return begin == end; }

  uint64_t begin = 0;
  uint64_t end = 0;
};

/// The first of the worker's chunks that ends after iteration `from`.
inline Iterations chunkAfter(uint64_t from, uint64_t trips, uint64_t chunk, Worker worker) {
  if (from >= trips)
    return {};
  const LoopShare share = shareOfLoop(trips, chunk, worker);
  uint64_t begin = share.first;
  if (from >= begin + share.size) {
    const uint64_t skipped = (from - begin - share.size) / share.stride + 1;
    if (skipped > (trips - 1 - begin) / share.stride)
      return {};
    begin += skipped * share.stride;
  }
  return {begin, begin + std::min(share.size, trips - begin)};
}

} // namespace ferry::host

#include "plugins/common/chunk_cache.h"

#include "support/message.h"

#include "llvm/Support/MathExtras.h"

namespace ferry {

Expected<Chunk> ChunkCache::take(size_t size, size_t alignment) {
  if (std::optional<Chunk> cached = takeCached(size, alignment))
    return *cached;
  size_t slack = alignment - std::min(alignment, driver_.allocationAlignment());
  FERRY_TRY_ASSIGN(DeviceAddress raw, driver_.allocateRaw(kind_, size + slack));
  reserved_.fetch_add(size + slack, std::memory_order_relaxed);
  DeviceAddress aligned(llvm::alignTo(raw.value(), alignment));
  return Chunk{DeviceRange::ofSize(raw, size + slack), DeviceRange::ofSize(aligned, size)};
}

std::optional<Chunk> ChunkCache::takeCached(size_t size, size_t alignment) {
  size_t mostWaste = size / 4;
  Locked locked(lock_);
  auto fit = bySize_.lower_bound(size);
  if (fit == bySize_.end() || fit->first - size > mostWaste)
    return std::nullopt;
  // Of equal sizes, the newest is the likeliest to be in the processor's cache.
  fit = std::prev(bySize_.upper_bound(fit->first));
  if (fit->second->chunk.usable.begin.value() % alignment != 0)
    return std::nullopt;
  return remove(fit->second);
}

Chunk ChunkCache::remove(ByAge::iterator cached) {
  cached_ -= cached->chunk.raw.size();
  spareSizes_.push_back(bySize_.extract(cached->sizeEntry));
  spareAges_.splice(spareAges_.end(), byAge_, cached);
  return cached->chunk;
}

void ChunkCache::keep(const Chunk &chunk) {
  if (chunk.raw.size() > limit_)
    return discard(chunk);
  {
    Locked locked(lock_);
    if (spareAges_.empty()) {
      auto cached = byAge_.insert(byAge_.end(), {chunk, {}});
      cached->sizeEntry = bySize_.emplace(chunk.usable.size(), cached);
    } else {
      auto cached = spareAges_.begin();
      byAge_.splice(byAge_.end(), spareAges_, cached);
      BySize::node_type node = std::move(spareSizes_.back());
      spareSizes_.pop_back();
      node.key() = chunk.usable.size();
      node.mapped() = cached;
      *cached = {chunk, bySize_.insert(std::move(node))};
    }
    cached_ += chunk.raw.size();
  }
  shrinkTo(limit_);
}

void ChunkCache::discard(const Chunk &chunk) {
  reserved_.fetch_sub(chunk.raw.size(), std::memory_order_relaxed);
  // A driver fails to free only when it is lost, which the next call that matters will report.
  if (Error error = driver_.freeRaw(kind_, chunk.raw)) {
    Failure failure = takeFailure(std::move(error));
    FERRY_DEBUG("could not free {0}: {1}", hex(chunk.raw.begin), failure.message);
  }
}

void ChunkCache::trim() { shrinkTo(0); }

void ChunkCache::shrinkTo(uint64_t bytes) {
  while (true) {
    Chunk oldest;
    {
      Locked locked(lock_);
      if (cached_ <= bytes)
        return;
      oldest = remove(byAge_.begin());
    }
    discard(oldest);
  }
}

uint64_t ChunkCache::cachedBytes() const {
  Locked locked(lock_);
  return cached_;
}

} // namespace ferry

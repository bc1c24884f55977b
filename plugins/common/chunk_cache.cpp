#include "plugins/common/chunk_cache.h"

#include "plugins/common/cache_sweeper.h"
#include "support/message.h"
#include "support/settings.h"

#include "llvm/Support/MathExtras.h"

#include <bit>
#include <ctime>

namespace ferry {
namespace {

/// Getting a chunk anew costs about as much as copying its contents, which is little beside this.
constexpr std::chrono::milliseconds kLongestIdle(1000);
/// Measuring the free memory takes up to a two-hundredth of this.
constexpr std::chrono::milliseconds kAllowanceLife(20);
/// A new chunk of this size costs enough to pay for measuring again.
constexpr size_t kWorthMeasuring = 1UZ << 20;
/// Up to this total, chunks are kept before their size is known to be in demand.
constexpr uint64_t kMostOnTrust = uint64_t{32} << 20;
constexpr size_t kMostDismissed = 256;

/// Good to a few milliseconds, and several times cheaper than steady_clock.
std::chrono::milliseconds coarseNow() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::milliseconds(now.tv_sec * 1000 + now.tv_nsec / 1'000'000);
}

bool servesWithLittleWaste(size_t chunkSize, size_t wanted) {
  return chunkSize >= wanted && chunkSize - wanted <= wanted / 4;
}

} // namespace

Expected<Chunk> ChunkCache::take(size_t size, size_t alignment) {
  if (std::optional<Chunk> cached = takeCached(size, alignment))
    return *cached;
  return takeNew(size, alignment);
}

std::optional<Chunk> ChunkCache::takeCached(size_t size, size_t alignment) {
  Locked locked(lock_);
  auto fit = bySize_.lower_bound(size);
  if (fit == bySize_.end() || !servesWithLittleWaste(fit->first, size))
    return std::nullopt;
  // Of equal sizes, the newest is the likeliest to be in the processor's cache.
  fit = std::prev(bySize_.upper_bound(fit->first));
  if (fit->second->chunk.usable.begin.value() % alignment != 0)
    return std::nullopt;
  fit->second->chunk.isInDemand = true;
  return remove(fit->second);
}

Expected<Chunk> ChunkCache::takeNew(size_t size, size_t alignment) {
  // One chunk of the largest such size then serves all those that are a little smaller.
  size_t dismissed = findDismissed(size);
  if (dismissed != 0)
    size = dismissed;
  else
    dismissNearest(size);
  size_t slack = alignment - std::min(alignment, driver_.allocationAlignment());
  FERRY_TRY_ASSIGN(DeviceAddress raw, driver_.allocateRaw(kind_, size + slack));
  reserved_.fetch_add(size + slack, std::memory_order_relaxed);
  if (size >= kWorthMeasuring)
    budget_.expiry_.store(Time(), std::memory_order_relaxed);
  DeviceAddress aligned(llvm::alignTo(raw.value(), alignment));
  return Chunk{DeviceRange::ofSize(raw, size + slack), DeviceRange::ofSize(aligned, size),
               dismissed != 0};
}

void ChunkCache::keep(const Chunk &chunk) {
  Time now = coarseNow();
  uint64_t size = chunk.raw.size();
  uint64_t total = budget_.cached_.load(std::memory_order_relaxed) + size;
  if (!chunk.isInDemand && total > kMostOnTrust) {
    {
      Locked locked(lock_);
      noteDismissed(chunk.usable.size(), now);
    }
    return discard(chunk);
  }
  bool isSmall = total <= CacheBudget::kAlwaysAllowed;
  uint64_t allowed = isSmall ? UINT64_MAX : allowance(now, size);
  if (size > std::min(limit_, allowed))
    return discard(chunk);
  if (add(chunk, allowed, now))
    shrink(allowed, now);
  if (budget_.needsSweeping() && !wakeSweeper()) // Nobody would take the chunks back later.
    shrink(CacheBudget::kAlwaysAllowed, now);
}

bool ChunkCache::add(const Chunk &chunk, uint64_t allowed, Time now) {
  Locked locked(lock_);
  if (spareAges_.empty()) {
    auto cached = byAge_.insert(byAge_.end(), {chunk, now, {}});
    cached->sizeEntry = bySize_.emplace(chunk.usable.size(), cached);
    spareSizes_.reserve(std::bit_ceil(bySize_.size())); // For remove(), which the sweeper calls.
  } else {
    auto cached = spareAges_.begin();
    byAge_.splice(byAge_.end(), spareAges_, cached);
    BySize::node_type node = std::move(spareSizes_.back());
    spareSizes_.pop_back();
    node.key() = chunk.usable.size();
    node.mapped() = cached;
    *cached = {chunk, now, bySize_.insert(std::move(node))};
  }
  cached_ += chunk.raw.size();
  budget_.cached_ += chunk.raw.size();
  return holdsTooMuch(allowed, now);
}

Chunk ChunkCache::remove(ByAge::iterator cached) {
  cached_ -= cached->chunk.raw.size();
  budget_.cached_ -= cached->chunk.raw.size();
  spareSizes_.push_back(bySize_.extract(cached->sizeEntry));
  spareAges_.splice(spareAges_.end(), byAge_, cached);
  return cached->chunk;
}

void ChunkCache::noteDismissed(size_t size, Time freed) {
  std::erase_if(dismissed_, [&](const Dismissed &earlier) { return earlier.size == size; });
  if (dismissed_.size() == kMostDismissed)
    dismissed_.erase(dismissed_.begin());
  dismissed_.push_back({size, freed});
}

size_t ChunkCache::findDismissed(size_t size) const {
  Time now = coarseNow();
  size_t largest = 0;
  Locked locked(lock_);
  for (const Dismissed &each : dismissed_)
    if (servesWithLittleWaste(each.size, size) && now - each.freed < kLongestIdle)
      largest = std::max(largest, each.size);
  return largest;
}

/// Sizes that differ by more than a factor of two add up to little, and are left alone.
void ChunkCache::dismissNearest(size_t size) {
  if (!budget_.needsSweeping())
    return;
  Chunk nearest;
  {
    Locked locked(lock_);
    auto found = bySize_.lower_bound(size);
    if (found != bySize_.begin() && std::prev(found)->first >= size / 2)
      --found;
    if (found == bySize_.end() || found->first / 2 > size)
      return;
    noteDismissed(found->first, found->second->freed);
    nearest = remove(found->second);
  }
  discard(nearest);
}

uint64_t ChunkCache::allowance(Time now, uint64_t arriving) {
  if (settings().cacheLimit) // The user's figure stands in for this one.
    return UINT64_MAX;
  if (now < budget_.expiry_.load(std::memory_order_relaxed))
    return budget_.allowance_.load(std::memory_order_relaxed);
  uint64_t room = llvm::SaturatingAdd(driver_.freeBytes(kind_), budget_.cached_.load() + arriving);
  uint64_t allowed = std::max(room / CacheBudget::kShare, CacheBudget::kAlwaysAllowed);
  budget_.allowance_.store(allowed, std::memory_order_relaxed);
  budget_.expiry_.store(now + kAllowanceLife, std::memory_order_relaxed);
  return allowed;
}

bool ChunkCache::holdsTooMuch(uint64_t allowed, Time now) const {
  if (byAge_.empty())
    return false;
  if (now - byAge_.front().freed >= kLongestIdle)
    allowed = std::min(allowed, CacheBudget::kAlwaysAllowed);
  return cached_ > limit_ || budget_.cached_.load(std::memory_order_relaxed) > allowed;
}

void ChunkCache::shrink(uint64_t allowed, Time now) {
  while (true) {
    Chunk oldest;
    {
      Locked locked(lock_);
      if (!holdsTooMuch(allowed, now))
        return;
      oldest = remove(byAge_.begin());
      ++leaving_;
    }
    discard(oldest);
    --leaving_;
  }
}

void ChunkCache::sweep() {
  if (cachedBytes() == 0)
    return;
  Time now = coarseNow();
  shrink(allowance(now, 0), now);
}

void ChunkCache::trim() {
  shrink(0, Time());
  // The caller counts on the room, also on that of a chunk that another thread is giving back.
  for (Backoff backoff; leaving_.load() != 0;)
    backoff.pause();
  Locked locked(lock_);
  dismissed_.clear();
}

void ChunkCache::trimAfterFork() {
  if (!lock_.tryLock())
    return;
  lock_.unlock();
  leaving_ = 0;
  trim();
}

void ChunkCache::discard(const Chunk &chunk) {
  reserved_.fetch_sub(chunk.raw.size(), std::memory_order_relaxed);
  // A driver fails to free only when it is lost, which the next call that matters will report.
  if (Error error = driver_.freeRaw(kind_, chunk.raw)) {
    Failure failure = takeFailure(std::move(error));
    FERRY_DEBUG("could not free {0}: {1}", hex(chunk.raw.begin), failure.message);
  }
}

uint64_t ChunkCache::cachedBytes() const {
  Locked locked(lock_);
  return cached_;
}

} // namespace ferry

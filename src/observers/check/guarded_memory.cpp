#include "observers/check/guarded_memory.h"

#include "llvm/Support/MathExtras.h"

#include <sys/mman.h>
#include <sys/resource.h>

namespace ferry::check {
namespace {

// Each block costs two of the 65,530 regions that Linux allows by default.
constexpr size_t kMostGuardedBlocks = 12'000;
constexpr size_t kMostIdleBlocks = 2'048;
constexpr size_t kMostQuarantinedBytes = 64UZ << 20;
constexpr size_t kMostReusableBytes = 256UZ << 20;

/// A block that is too large to keep in memory keeps only its addresses.
size_t residentSize(DeviceRange pages) {
  return pages.size() > kMostQuarantinedBytes ? 0 : pages.size();
}

void unmapBlock(DeviceRange pages) {
  size_t gap = GuardedMemory::gapAround(pages.size());
  munmap((pages.begin - gap).pointer(), pages.size() + 2 * gap);
}

bool isAddressSpaceLimited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

} // namespace

DeviceRange pagesOf(DeviceRange range) {
  return {DeviceAddress(llvm::alignDown(range.begin.value(), kPageSize)),
          DeviceAddress(llvm::alignTo(range.end.value(), kPageSize))};
}

void setAccessible(DeviceRange pages, bool isAccessible) {
  mprotect(pages.begin.pointer(), pages.size(), isAccessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

DeviceAddress GuardedMemory::take(size_t size) {
  size = llvm::alignTo(size, kPageSize);
  Locked locked(mutex_);
  if (liveByEnd_.size() >= kMostGuardedBlocks || isAddressSpaceLimited())
    return {};
  DeviceAddress begin;
  if (auto fit = reusable_.find(size); fit != reusable_.end()) {
    begin = fit->second;
    reusableBytes_ -= size;
    reusable_.erase(fit);
  } else {
    size_t gap = gapAround(size);
    void *mapped = mmap(nullptr, size + 2 * gap, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      return {};
    begin = DeviceAddress(mapped) + gap;
  }
  auto pages = DeviceRange::ofSize(begin, size);
  if (mprotect(begin.pointer(), size, PROT_READ | PROT_WRITE) != 0) {
    unmapBlock(pages);
    return {};
  }
  liveByEnd_.emplace(pages.end, pages);
  return begin;
}

void GuardedMemory::giveBack(DeviceRange block) {
  DeviceRange pages = pagesOf(block);
  Locked locked(mutex_);
  liveByEnd_.erase(pages.end);
  setAccessible(pages, false);
  if (residentSize(pages) == 0)
    madvise(pages.begin.pointer(), pages.size(), MADV_DONTNEED);
  quarantine_.push_back(pages);
  quarantinedBytes_ += residentSize(pages);
  while (quarantine_.size() > kMostIdleBlocks || quarantinedBytes_ > kMostQuarantinedBytes)
    retireOldest();
}

void GuardedMemory::retireOldest() {
  DeviceRange oldest = quarantine_.front();
  quarantine_.pop_front();
  quarantinedBytes_ -= residentSize(oldest);
  if (reusable_.size() >= kMostIdleBlocks || reusableBytes_ + oldest.size() > kMostReusableBytes)
    return unmapBlock(oldest);
  reusable_.emplace(oldest.size(), oldest.begin);
  reusableBytes_ += oldest.size();
}

DeviceRange GuardedMemory::liveBlockAt(DeviceAddress address) const {
  Locked locked(mutex_);
  auto found = liveByEnd_.upper_bound(address);
  return found != liveByEnd_.end() && found->second.contains(address) ? found->second
                                                                      : DeviceRange();
}

} // namespace ferry::check

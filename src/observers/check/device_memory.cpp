#include "observers/check/device_memory.h"

#include "platform/pages.h"
#include "platform/signals.h"

#include "llvm/Support/MathExtras.h"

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
  return {pageOf(range.begin), pageOf(range.end + (pageSize() - 1))};
}

bool setAccessible(DeviceRange pages, bool isAccessible) {
  return protectPages(pages.begin.pointer(), pages.size(),
                      isAccessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

DeviceAddress GuardedMemory::take(size_t size, size_t alignment) {
  // An access that a fault places at the start of a page may have begun before it.
  constexpr size_t kWidestAccess = 64;
  const size_t lastPart =
      (size - 1) % alignment + 1 + (alignment <= kWidestAccess ? kWidestAccess : 0);
  const size_t offset = (lastPart - size) & (pageSize() - 1);
  size = llvm::alignTo(offset + size, pageSize());
  const SignalsHeld held;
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
    void *mapped = mapPages(size + 2 * gap, PROT_NONE);
    if (!mapped)
      return {};
    begin = DeviceAddress(mapped) + gap;
  }
  auto pages = DeviceRange::ofSize(begin, size);
  if (!setAccessible(pages, true)) {
    unmapBlock(pages);
    return {};
  }
  liveByEnd_.emplace(pages.end, pages);
  return begin + offset;
}

void GuardedMemory::giveBack(DeviceRange block) {
  DeviceRange pages = pagesOf(block);
  const SignalsHeld held;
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

DeviceMemory::DeviceMemory(Device &device, GuardedMemory &blocks)
    : isInProcess(device.properties().isInProcess), device_(device), copier_(device) {
  if (isInProcess)
    device.allocator().prefer(blocks);
}

bool DeviceMemory::read(void *to, DeviceRange from) const {
  return !llvm::errorToBool(copier_.read(to, from));
}

void DeviceMemory::write(DeviceRange to, const void *from) const {
  llvm::consumeError(copier_.write(to, from));
}

bool DeviceMemory::isPinned(HostAddress address) const {
  return llvm::expectedToOptional(device_.findPinnedRaw(address)).value_or(std::nullopt) ||
         device_.pinnedMap().firstOverlap({address, address + 1});
}

} // namespace ferry::check

// Memory for CPU devices in which mistakes fault. Each block has pages of its own between two
// inaccessible gaps, and stays inaccessible for a while after it is freed.
// Thread-safe; the lock is a leaf.
#pragma once

#include "plugins/common/allocator.h"

#include <deque>
#include <map>

namespace ferry::check {

/// The whole pages that `range` touches.
DeviceRange pagesOf(DeviceRange range);
void setAccessible(DeviceRange pages, bool isAccessible);

class GuardedMemory final : public BlockSource {
public:
  /// Declines beyond the number of regions that the kernel allows a process, and when the address
  /// space is limited.
  DeviceAddress take(size_t size) override;
  void giveBack(DeviceRange block) override;

  /// A section that is too short is often overrun by as much again.
  static size_t gapAround(size_t size) { return std::clamp(size, 256UZ << 10, 1UZ << 30); }

  /// The pages of the live block that holds `address`; empty if there is none.
  DeviceRange liveBlockAt(DeviceAddress address) const;

  void lockForFork() FERRY_ACQUIRE(mutex_) { mutex_.lock(); }
  void unlockAfterFork() FERRY_RELEASE(mutex_) { mutex_.unlock(); }

private:
  void retireOldest() FERRY_REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::map<DeviceAddress, DeviceRange> liveByEnd_ FERRY_GUARDED_BY(mutex_);
  /// Freed blocks, oldest first, and then those that have waited long enough to be used again.
  std::deque<DeviceRange> quarantine_ FERRY_GUARDED_BY(mutex_);
  std::multimap<size_t, DeviceAddress> reusable_ FERRY_GUARDED_BY(mutex_);
  size_t quarantinedBytes_ FERRY_GUARDED_BY(mutex_) = 0;
  size_t reusableBytes_ FERRY_GUARDED_BY(mutex_) = 0;
};

} // namespace ferry::check

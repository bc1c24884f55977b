// The checker's one hook into the devices. It supplies the blocks of those that are in the process,
// and reads and writes those of the others. All else that it knows comes from the activity stream.
#pragma once

#include "activity/listener.h"
#include "plugins/common/blocking_copier.h"

#include <deque>
#include <map>

namespace ferry::check {

/// The whole pages that `range` touches.
DeviceRange pagesOf(DeviceRange range);
bool setAccessible(DeviceRange pages, bool isAccessible);

/// Each block has pages of its own between two inaccessible gaps, and stays inaccessible for a
/// while after it is freed. Thread-safe; the lock is a leaf.
class GuardedMemory final : public BlockSource {
public:
  /// Declines beyond the number of regions that the kernel allows a process, and when the address
  /// space is limited. The block ends just after a page begins, so that few accesses to that page
  /// are right, and watching it costs little.
  DeviceAddress take(size_t size, size_t alignment) override;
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

class DeviceMemory {
public:
  DeviceMemory(Device &device, GuardedMemory &blocks);

  // A failure here will also fail the program's next construct, so it is not reported.
  bool read(void *to, DeviceRange from) const;
  void write(DeviceRange to, const void *from) const;
  /// Whether kernels may use this host memory, as it is pinned.
  bool isPinned(HostAddress address) const;

  void runAlone(const Kernel &kernel, const Launch &launch, bool &lacksThreads) const {
    device_.runAlone(kernel, launch, lacksThreads);
  }

  const bool isInProcess;
  bool sharesHostMemory = false;

private:
  Device &device_;
  mutable BlockingCopier copier_;
};

} // namespace ferry::check

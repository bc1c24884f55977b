// What the checker knows about each piece of device memory. The checker's lock guards it.
#pragma once

#include "observers/check/contents.h"
#include "observers/check/device_memory.h"
#include "observers/check/report/site.h"
#include "support/lock.h"

#include "llvm/ADT/DenseMap.h"

#include <deque>
#include <map>
#include <set>

namespace ferry::check {

/// A kernel that is running.
struct KernelSite {
  std::string name;
  Site site;

  std::string describe() const { return "the kernel " + site.describe(); }
};

/// As much of a holding as findings need, which may be kept after it is gone.
struct Storage {
  using Use = StorageEvent::Use;

  Use use = Use::Mapping;
  int32_t deviceNumber = 0;
  DeviceRange range;
  /// The host memory that it is a copy of. What is no such copy has its own addresses here.
  HostRange home;
  const std::string *name = nullptr;
  Site madeAt;

  bool mirrorsHost() const { return use == Use::Mapping || use == Use::Global; }
  DeviceAddress onDevice(HostAddress address) const { return range.begin + (address - home.begin); }
  HostAddress atHome(DeviceAddress address) const { return home.begin + (address - range.begin); }
  HostRange atHome(DeviceRange part) const { return {atHome(part.begin), atHome(part.end)}; }

  /// Tells the program's variables apart.
  std::string key() const { return madeAt.key() + *name; }
  /// "'a[0:n]' (400 bytes, mapped at main.c:10:1)".
  std::string describe() const;
  /// "12 bytes past the end of ...".
  std::string describeRelative(DeviceAddress address) const;
  std::string describeRelative(HostAddress address) const {
    return describeRelative(onDevice(address));
  }
  size_t distanceTo(DeviceAddress address) const;
};

struct Holding : Storage {
  uint64_t serial = 0;
  const DeviceMemory *memory = nullptr;
  Site freedAt;
  Site lastKernel;
  /// A `to` that has copied nothing, though the host had changed a byte. A region's kernel may yet
  /// make the same change.
  struct SkippedUpload {
    Site site;
    const std::string *name;
    HostAddress change;
  };
  std::optional<SkippedUpload> skippedUpload;
  /// Null if it lasts only for its own construct.
  std::shared_ptr<const CallStack> madeIn;

  /// Null while they are not followed.
  std::unique_ptr<Contents> contents;
  /// Kernels have had it since its device side was last looked at.
  bool isBehind = false;
  /// The host may have written the values that it had before, which no comparison shows.
  bool isHostUnseen = false;
  bool wasChangedByKernel = false;
  /// The sizes of its attached pointers and descriptors, by their offsets.
  std::map<size_t, size_t> attachments;
  uint64_t kernelUses = 0;
  uint32_t runningKernels = 0;
  /// Two kernels have had it at once, so its changes cannot be told to be one's.
  bool isContended = false;

  /// A kernel that has read the pattern may have passed it on to here.
  bool isTainted = false;

  bool isGuarded = false;
  bool canBeFollowed = false;
  bool isHostAlive = true;
  bool wasCopied = false;
  /// Since a kernel last changed it, some has been copied somewhere, or another kernel has had it.
  bool wasPutToUse = false;
  bool hadFromSkipped = false;
  /// A `target` region maps it only for its own kernel.
  bool isRegionLocal = false;
  bool isLeaving = false;
  bool isCopiedBackInPart = false;
  /// The host program knows its device address.
  bool isExposed = false;
  bool isSealed = false;
};

class Inventory {
public:
  Holding &add(Holding holding);
  /// It stays known as freed for a while.
  void remove(Holding &holding);

  Holding *liveAt(DeviceAddress address);
  Holding *nearestLive(DeviceAddress address);
  const Holding *freedAt(DeviceAddress address) const;
  /// A mapping, on any device, that overlaps `range`. This alone may be asked without the checker's
  /// lock, to learn whether there is one: drivers free memory under locks that the checker waits
  /// for.
  Holding *mappingOver(HostRange range);
  auto live() const { return llvm::make_second_range(liveByEnd_); }

  /// The `declare target` variables, which any kernel may use.
  std::set<Holding *> globals;
  /// Those whose device side may be the newer, unless there are too many to watch.
  std::set<Holding *> changed;
  void noteChanged(Holding &holding) {
    constexpr size_t kMostWatched = 512;
    if (changed.size() < kMostWatched)
      changed.insert(&holding);
    else
      holding.isHostUnseen |= !changed.contains(&holding);
  }

  Site siteOf(const Construct &construct);
  const std::string *nameOf(const char *variable);
  /// The compiler's strings may go away, and others come at the same addresses.
  void forgetStrings();

  void lockForFork() FERRY_ACQUIRE(mappingsLock_) { mappingsLock_.lock(); }
  void unlockAfterFork() FERRY_RELEASE(mappingsLock_) { mappingsLock_.unlock(); }

private:
  std::map<DeviceAddress, Holding> liveByEnd_;
  SpinLock mappingsLock_;
  std::map<int32_t, std::map<HostAddress, Holding *>> mappingsByEnd_
      FERRY_GUARDED_BY(mappingsLock_);
  std::deque<Holding> freed_;
  uint64_t added_ = 0;
  std::set<std::string> names_;
  std::map<std::string, CodePlace> places_;
  llvm::DenseMap<const char *, const std::string *> knownNames_;
  llvm::DenseMap<const char *, const CodePlace *> knownPlaces_;
};

/// In an order that is the same in each run, whatever their addresses.
void sortByAge(std::vector<Holding *> &holdings);

} // namespace ferry::check

// The mappings of one device. Constructs change it through a MapSession; what is here is the state
// that sessions share, and the questions and changes that need no copying. Thread-safe.
//
// Lock order: the library registry, shards in ascending order, one thread's loans, one entry.
// Allocator, entry-pool and pinned-map locks are leaves. No driver, mapper or listener is called
// under a shard, loan or entry lock. Nobody waits for another construct while owning an entry or a
// claim, so waits cannot form a cycle.
#pragma once

#include "mapping/entry_pool.h"
#include "mapping/index.h"
#include "mapping/loans.h"
#include "mapping/shared_variables.h"
#include "plugins/common/device.h"

namespace ferry {

/// A mapping onto storage that the table does not own, with an infinite count.
struct PermanentMapping {
  EntryKind kind; ///< Global or Association.
  HostRange range;
  DeviceAddress device;
  const char *name = nullptr;
};

class Table {
public:
  Table(Device &device, int32_t deviceNumber)
      : device_(device), deviceNumber_(deviceNumber), shared_(device) {}

  Device &device() const { return device_; }
  int32_t deviceNumber() const { return deviceNumber_; }

  /// From now on, data is mapped in place unless it is `close`.
  void shareHostMemory() { sharesHostMemory_.store(true, std::memory_order_relaxed); }
  bool sharesHostMemory() const { return sharesHostMemory_.load(std::memory_order_relaxed); }

  /// The device address of a mapped byte, or null.
  DeviceAddress translate(HostAddress address);

  /// Returns false if the same mapping exists already, or for a global, if another library has
  /// brought it: they share inline variables. Any other overlap is a MappingConflict.
  Expected<bool> addPermanent(const PermanentMapping &mapping);
  /// Removes the mapping of that kind which starts at `begin`, and returns what it was.
  Expected<MappingInfo> removePermanent(EntryKind kind, HostAddress begin);

  SharedVariables &shared() { return shared_; }
  /// Has copies to and from the global at `begin` go through shared().
  void markShared(HostAddress begin);

  /// The mappings that have storage by now, in address order.
  std::vector<MappingInfo> snapshot();

  /// Drops the names and locations that point into a library that is being unloaded.
  void forgetStrings(HostRange module);

private:
  friend class MapSession;

  Device &device_;
  const int32_t deviceNumber_;
  std::atomic<bool> sharesHostMemory_{false};
  /// How many more regions should let go of their new entries early, as others have had to wait.
  std::atomic<int32_t> contention_{0};
  EntryPool entryPool_;
  Borrowers borrowers_;
  Index index_;
  SharedVariables shared_;
};

} // namespace ferry

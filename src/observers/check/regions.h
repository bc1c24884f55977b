// The target regions in progress, each from its beginning to the end of its kernel.
#pragma once

#include "observers/check/ledger.h"
#include "platform/signals.h"

#include "llvm/ADT/MapVector.h"

#include <thread>

namespace ferry::check {

struct Region {
  struct Item {
    /// Empty unless the program has written a section.
    HostRange section;
    bool isCarried;
  };

  KernelSite kernel;
  /// Its kernel has been launched, on a device that is in the process.
  bool runsInProcess = false;
  std::thread::id thread = std::this_thread::get_id();
  /// By the device addresses of their mappings.
  llvm::MapVector<uintptr_t, Item> items;
  /// The pointers that it captured and that match no mapping.
  std::map<uint64_t, const std::string *> unmapped;
  /// What its kernel can reach, and whether that is looked at before and after.
  std::vector<DeviceAddress> reached;
  bool isLookedAt = false;
  bool isRehearsed = false;

  const Item *itemIn(const Storage &storage) const;
};

class Regions {
public:
  explicit Regions(Ledger &ledger) : ledger_(ledger) {}

  Region &of(const Construct &construct) { return regions_[&construct]; }
  Region take(const Construct &construct) {
    return std::move(regions_.extract(&construct).mapped());
  }
  void noteEntering(const Construct &construct, const ItemEvent &event);
  void forgetOtherThreads();

  /// What the kernel can reach.
  std::vector<Holding *> holdingsOf(const Construct &construct, const Launch &launch);
  void reportCrash(const Fault &fault);

private:
  Ledger &ledger_;
  std::map<const Construct *, Region> regions_;
};

} // namespace ferry::check

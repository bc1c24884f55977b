// What is done before and after each kernel.
#pragma once

#include "observers/check/host_pointers.h"
#include "observers/check/tasks/races.h"

#include "llvm/ADT/DenseSet.h"

namespace ferry::check {

class KernelChecks {
public:
  KernelChecks(Ledger &ledger, Races &races, HostPointers &pointers)
      : ledger_(ledger), races_(races), pointers_(pointers) {}

  void before(Region &region, const LaunchEvent &event, const DeviceMemory &memory,
              llvm::ArrayRef<Holding *> used);
  void after(const Region &region, const DeviceMemory &memory);

private:
  /// Returns whether the kernel has run to its end there.
  bool rehearse(const Region &region, const PastLaunch &launch, llvm::ArrayRef<Holding *> used,
                bool isThorough);
  void watchHolding(Watch &watch, const KernelSite &kernel, Holding &holding);

  Ledger &ledger_;
  Races &races_;
  HostPointers &pointers_;
  /// These run too long, or wait for other threads.
  llvm::DenseSet<const void *> hopelessSites_;
  /// These have read the pattern.
  llvm::DenseSet<const void *> taintedSites_;
};

} // namespace ferry::check

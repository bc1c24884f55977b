// Finds the pointers to unmapped host data that a kernel can reach.
#pragma once

#include "observers/check/regions.h"

#include "llvm/ADT/DenseSet.h"

namespace ferry::check {

/// A pointer to host memory that a kernel can reach.
struct Suspect {
  uint64_t *cell;
  uint64_t value;
  /// The holding in which it lies, or null for an argument.
  const Holding *holder = nullptr;
  const std::string *name = nullptr;
};

class HostPointers {
public:
  explicit HostPointers(Ledger &ledger) : ledger_(ledger) {}

  void notePromised(HostRange range);
  void noteDownload(const Holding &holding, HostRange part);

  std::vector<Suspect> findSuspects(const Region &region, llvm::MutableArrayRef<uint64_t> arguments,
                                    const DeviceMemory &memory, llvm::ArrayRef<Holding *> used);
  void reportSuspect(const KernelSite &kernel, const Suspect &suspect, bool isFollowed);

private:
  Ledger &ledger_;
  /// Pointers that kernels have sent back, such as those of the device's own malloc.
  llvm::DenseSet<uint64_t> devicePointers_;
  std::vector<HostRange> promised_;
};

} // namespace ferry::check

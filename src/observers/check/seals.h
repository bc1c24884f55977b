// Device memory whose address the host knows is sealed whenever no kernel or transfer is running,
// so that the host faults on it. A correct program never does: all is open during such work.
#pragma once

#include "observers/check/ledger.h"
#include "platform/signals.h"

#include "llvm/ADT/DenseSet.h"

namespace ferry::check {

class Seals {
public:
  explicit Seals(Ledger &ledger) : ledger_(ledger) {}

  void expose(Holding &holding);
  void noteReleasing(Holding &holding) { unseal(holding); }
  /// For a new mapping under use_device_ptr, whose item comes before its storage.
  void exposeOnCreation(DeviceAddress address) { awaited_.insert(address.value()); }
  void noteCreated(Holding &holding);

  void beginWork();
  void endWork(const void *site);
  /// Their kernels and transfers never end in the child of a fork.
  void forgetOtherThreads() { busy_ = busyOnThisThread_; }

  /// Opens the live block that has faulted, and reports the access if it is the host's.
  void onFault(const Fault &fault);

private:
  void sealIfIdle(const void *site);
  void unseal(Holding &holding);

  Ledger &ledger_;
  size_t busy_ = 0;
  static inline constinit thread_local size_t busyOnThisThread_ = 0;
  std::vector<DeviceAddress> sealed_, unsealed_;
  llvm::DenseSet<uint64_t> awaited_;
};

} // namespace ferry::check

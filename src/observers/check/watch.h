// Sees single accesses of one kernel on a CPU device.
//
// The pages on which a mistake could hide are made inaccessible. Each access then faults, is judged
// by its exact address, and is let through for one instruction. That costs microseconds, so every
// page has a budget, after which it is left open. The checker's lock guards this.
#pragma once

#include "observers/check/faults.h"
#include "observers/check/findings.h"
#include "observers/check/inventory.h"

#include <chrono>

namespace ferry::check {

/// A kernel that is running.
struct KernelSite {
  std::string name;
  Site site;

  /// "the kernel at file:line".
  std::string describe() const { return "the kernel " + site.describe(); }
};

void reportOutside(Findings &findings, const KernelSite &kernel, const Holding &holding,
                   DeviceAddress address, bool writes);

class Watch {
public:
  Watch(Inventory &inventory, Findings &findings) : inventory_(inventory), findings_(findings) {}

  void start(const KernelSite &kernel, llvm::ArrayRef<Holding *> used);
  /// Opens all pages again, and returns about how much time the watch has cost.
  std::chrono::nanoseconds stop();

  /// Nothing if the page is not watched.
  std::optional<FaultAction> onFault(const Fault &fault);
  void afterStep();

private:
  void add(DeviceAddress address, uint32_t budget);
  void addPagesOf(const Holding &holding);
  /// Returns whether it found a mistake.
  bool judge(const Fault &fault, const Holding &holding);

  Inventory &inventory_;
  Findings &findings_;
  KernelSite kernel_;
  std::map<DeviceAddress, uint32_t> budgetByPage_;
  /// Pages that are open for one instruction, and the threads that run it.
  std::vector<std::pair<pthread_t, DeviceAddress>> stepping_;
  size_t accesses_ = 0;
  std::chrono::steady_clock::time_point start_;
};

} // namespace ferry::check

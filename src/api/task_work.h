// Work that the program has asked for in a target task.
#pragma once

#include "api/report.h"
#include "platform/libomp.h"
#include "runtime/deferred/work.h"

namespace ferry {

class TaskWork : public Work {
public:
  explicit TaskWork(const Construct &construct) : construct(construct) {}

  void run() final {
    activity::asTask(taskNumber, [this] { carryOut(); });
  }
  /// The task's `firstprivate` objects may own what a kernel uses, so they last until now.
  void finish() override {
    if (destroyPrivates)
      destroyPrivates();
  }
  [[noreturn]] void fail(Error error) final { ferry::fail(std::move(error), construct); }

  Construct construct;
  uint64_t taskNumber = 0; ///< As TaskEvent::number.
  llvm::unique_function<void()> destroyPrivates;

protected:
  virtual void carryOut() = 0;
  /// A queue would copy pageable memory on one thread for the whole GPU, so runners do it sooner.
  bool needsRunner(HostRange copied) const {
    return copied.size() > TransferPlan::kLargestStagedPiece &&
           !gpu->driver.reachesDirectly(copied.begin);
  }
  /// Lets the queues of `device` take the work, unless it needs a thread to itself.
  void offerTo(OffloadDevice &device) {
    if (settings().fastPaths && !activity::isOn() && !device.driver.properties().isInProcess &&
        !device.table.shared().any())
      gpu = &device;
  }
};

} // namespace ferry

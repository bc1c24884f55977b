// A `nowait` construct, with a copy of all that would not outlast the call that made it.
#pragma once

#include "api/task_work.h"

#include <cfenv>

namespace ferry {

class SavedConstruct final : public TaskWork {
public:
  /// Gives the bytes that a `firstprivate` object had when the task was made.
  using PrivateValues = llvm::function_ref<const std::byte *(HostRange object)>;

  /// `kernel` is null for a data construct.
  SavedConstruct(OffloadDevice &device, const Construct &construct, Kernel *kernel,
                 const Launch &launch, PrivateValues values);

  void carryOut() override;
  std::optional<Queued> tryQueue(Operation &operation, Offer offer) override;
  void notePassed(Operation &operation) override;
  bool tryComplete(Operation &operation) override;
  void finish() override {
    privates_ = std::vector<std::byte>();
    TaskWork::finish();
  }

private:
  void copyPrivates(size_t size, PrivateValues values);
  std::optional<Queued> tryQueueRegion(Operation &operation, Offer offer);
  bool namesAny(uint32_t bits, llvm::function_ref<bool(HostRange)> holds) const;
  bool readsWhatKernelsMayWrite() const;
  bool trySubmit(Operation &operation);

  OffloadDevice &device_;
  Kernel *const kernel_;
  Launch launch_;
  femode_t rounding_{};
  /// The bits of all its map types, but for literals and privates.
  MapType types_;
  bool copiesBackAlways_ = false;
  /// The bases, begins, sizes and types, each as a run of words.
  llvm::SmallVector<int64_t, 32> arrays_;
  std::vector<void *> mappers_;
  std::vector<std::byte> privates_;
};

} // namespace ferry

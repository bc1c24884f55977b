// A kernel on a CPU device: a function that the launching thread calls. Thread-safe.
#pragma once

#include "platform/call.h"
#include "plugins/common/image.h"
#include "plugins/common/launch.h"
#include "plugins/host/history.h"

namespace ferry::host {

struct GroupMemory;

enum class KernelShape : uint8_t {
  /// Entered once, and starts its own teams. What clang generates.
  Whole,
  /// Entered by every team, as on a GPU. What flang generates.
  OneTeam,
};

class HostKernel final : public Kernel {
public:
  HostKernel(std::string name, AnyFunction entry, KernelShape shape)
      : Kernel(std::move(name)), entry_(entry), shape_(shape) {}

  void run(const Launch &launch);

private:
  void runWith(const Launch &launch, const GroupMemory *groupMemory);
  void enter(const Launch &launch) const;
  void enterWithAddresses(llvm::ArrayRef<uint64_t> words) const;
  void enterPlainly(const Launch &launch) const;

  const AnyFunction entry_;
  const KernelShape shape_;
  KernelHistory history_;
};

} // namespace ferry::host

// A kernel in a loaded code object, and how a launch of it is written down. Constant.
#pragma once

#include "plugins/amdgpu/code_object.h"
#include "plugins/amdgpu/driver.h"
#include "plugins/common/gpu/gpu_queue.h"

namespace ferry::amdgpu {

/// What the runtime says of a kernel's symbol.
struct KernelSymbol {
  uint64_t object = 0;
  uint32_t argumentBytes = 0; ///< With the implicit arguments, as far as the kernel reads them.
  uint32_t argumentAlignment = 0;
  uint32_t groupBytes = 0;
  uint32_t privateBytes = 0;
};

class Kernel final : public GpuKernel {
public:
  Kernel(std::string name, const KernelSymbol &symbol, const KernelMetadata &metadata,
         uint32_t codeObjectVersion);

  std::optional<std::vector<uint32_t>> parameterSizes() override;
  size_t argumentBlockSize() const;
  size_t argumentBlockAlignment() const;

  /// Fails with InvalidArgument if the arguments or the grid do not suit the kernel.
  Error check(const Dispatch &dispatch) const;
  /// Fills the argument block, and returns the packet without its header and signal.
  hsa_kernel_dispatch_packet_t encode(const Dispatch &dispatch, std::byte *block) const;

private:
  const KernelSymbol symbol_;
  const KernelMetadata &metadata_;
  const uint32_t stackBytes_;
  const bool readsGeometryFromArguments_;
};

} // namespace ferry::amdgpu

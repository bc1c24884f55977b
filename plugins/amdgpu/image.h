// A code object loaded as an HSA executable.
#pragma once

#include "plugins/amdgpu/code_object.h"
#include "plugins/amdgpu/driver.h"
#include "plugins/common/gpu/gpu_image.h"

namespace ferry::amdgpu {

class Device;

class Image final : public GpuImage {
public:
  Image(Device &device, const ImageTarget &target, const ImageOptions &options);
  ~Image() override { unload(); }

private:
  Error loadModule() override;
  void unloadModule() override;
  Expected<DeviceRange> findModuleGlobal(llvm::StringRef name) override;
  Expected<std::unique_ptr<GpuKernel>> findModuleKernel(llvm::StringRef name) override;
  Error prepareHeap(GpuQueue &queue) override;
  Expected<llvm::StringRef> prepareLifetimeKernel(GpuQueue &queue, Lifetime step) override;
  uint32_t warpSize() const override;

  Error loadExecutable();
  Expected<hsa_executable_symbol_t> findSymbol(llvm::StringRef name, hsa_symbol_kind_t kind) const;
  Expected<DeviceRange> allocateHeap();

  Device &gpu_;
  CodeObject codeObject_;
  hsa_code_object_reader_t reader_{}; ///< Must outlive the executable.
  hsa_executable_t executable_{};
};

} // namespace ferry::amdgpu

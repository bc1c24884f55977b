// A cubin, PTX text or a fat binary as a CUDA module. Only a cubin can hold OpenMP code, because
// the kernels' environments are read from the file.
#pragma once

#include "plugins/common/gpu/gpu_image.h"
#include "plugins/cuda/kernel.h"

namespace ferry::cuda {

class CudaImage final : public GpuImage {
public:
  CudaImage(CudaDevice &device, const ImageTarget &target, const ImageOptions &options)
      : GpuImage(device, target, options), device_(device) {}
  ~CudaImage() override { unload(); }

private:
  Error loadModule() override;
  void unloadModule() override;
  Expected<DeviceRange> findModuleGlobal(llvm::StringRef name) override;
  Expected<std::unique_ptr<GpuKernel>> findModuleKernel(llvm::StringRef name) override;
  Expected<llvm::StringRef> prepareLifetimeKernel(GpuQueue &queue, Lifetime step) override;
  bool mayHaveDestructors() const override;
  bool mayUseGlobal(llvm::StringRef name) const override;

  /// The driver takes no size: it reads the header, or PTX up to its zero byte.
  const void *imageStart() const { return amended_.empty() ? bytes().begin() : amended_.data(); }
  Error compileModule();
  Error buildFunctionArray(GpuQueue &queue, const std::string &prefix,
                           llvm::ArrayRef<llvm::StringRef> cells);

  CudaDevice &device_;
  std::string amended_; ///< What the driver gets, if not bytes().
  Module module_ = nullptr;
  CudaKernel::Printing printing_ = CudaKernel::Printing::Maybe;
};

} // namespace ferry::cuda

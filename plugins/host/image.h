// An image on a CPU device: a Module, and the kernels that have been asked for. Thread-safe.
#pragma once

#include "plugins/host/kernel.h"
#include "plugins/host/module.h"

#include "llvm/ADT/StringMap.h"

namespace ferry::host {

class HostImage final : public Image {
public:
  HostImage(std::shared_ptr<Module> module, uint32_t deviceIndex)
      : module_(std::move(module)), deviceIndex_(deviceIndex) {}
  ~HostImage() override;

  Error load() override { return module_->load(); }
  bool inherit(llvm::StringRef name, llvm::ArrayRef<std::byte> value) override {
    return module_->inherit(name, value);
  }
  bool usesOtherImages() const override { return module_->usesOtherModules(); }
  Expected<Kernel *> findKernel(llvm::StringRef name) override;
  Expected<DeviceRange> findGlobal(llvm::StringRef name) override;
  Error setIndirectFunctions(llvm::ArrayRef<IndirectFunction> functions) override;

private:
  const std::shared_ptr<Module> module_;
  const uint32_t deviceIndex_;
  Mutex mutex_;
  llvm::StringMap<HostKernel> kernels_ FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry::host

#include "plugins/host/image.h"

#include "plugins/host/indirect_table.h"

#include "llvm/ADT/SmallString.h"

namespace ferry::host {

HostImage::~HostImage() {
  indirectTable(deviceIndex_).remove(this);
  module_->close();
}

Expected<Kernel *> HostImage::findKernel(llvm::StringRef name) {
  std::optional<ElfSymbol> symbol = module_->elf().findSymbol(name);
  if (!symbol || !symbol->isFunction)
    return makeError(ErrorCode::NotFound, "the image has no kernel named '{0}'", name);
  FERRY_TRY_ASSIGN(DeviceAddress address, module_->addressOf(*symbol));
  // Only code that was generated as for a GPU has an environment.
  llvm::SmallString<128> environment{name, "_kernel_environment"};
  KernelShape shape =
      module_->elf().findExport(environment) ? KernelShape::OneTeam : KernelShape::Whole;
  auto entry = reinterpret_cast<AnyFunction>(address.value());
  Locked locked(mutex_);
  return &kernels_.try_emplace(name, name.str(), entry, shape).first->second;
}

Expected<DeviceRange> HostImage::findGlobal(llvm::StringRef name) {
  std::optional<ElfSymbol> symbol = module_->elf().findSymbol(name);
  if (!symbol || symbol->isFunction)
    return makeError(ErrorCode::NotFound, "the image has no variable named '{0}'", name);
  FERRY_TRY_ASSIGN(DeviceAddress address, module_->addressOf(*symbol));
  FERRY_TRY(module_->makeWritable(*symbol));
  return DeviceRange::ofSize(address, symbol->size);
}

Error HostImage::setIndirectFunctions(llvm::ArrayRef<IndirectFunction> functions) {
  indirectTable(deviceIndex_).add(this, functions);
  return Error::success();
}

} // namespace ferry::host

#include "test/drivers/common/module.h"

#include <algorithm>

namespace ferry::fake {

Module::Module(Vendor vendor, std::string_view image, int device, std::vector<Kernel> kernels)
    : vendor_(vendor), device_(device), image_(image), file_(*ElfFile::open(image_)),
      kernels_(std::move(kernels)) {
  // The HSA loader sees only dynamic symbols, and a cubin has none.
  for (const ElfSymbol &symbol : file_.symbols(vendor == Vendor::Amd ? SHT_DYNSYM : SHT_SYMTAB))
    if (symbol.isDefined() && symbol.type() == STT_OBJECT)
      variables_.emplace(symbol.name, Variable{symbol});

  std::vector<std::string> kernelNames;
  for (Kernel &kernel : kernels_) {
    kernel.module = this;
    if (kernel.name == "nvptx$device$init" || kernel.name == "amdgcn.device.init")
      kernel.role = Kernel::Init;
    else if (kernel.name == "nvptx$device$fini" || kernel.name == "amdgcn.device.fini")
      kernel.role = Kernel::Fini;
    kernelNames.push_back(kernel.name);
    hasInitKernel |= kernel.role == Kernel::Init;
    readKernelEnvironment(kernel);
  }
  count(Counter::Modules);
  if (isIdle())
    return;

  std::string code;
  {
    Unlocked unlocked;
    code = findCode(file_, kernelNames);
  }
  if (!code.empty())
    code_ = std::make_unique<Code>(code, device);
  // It starts undefined.
  std::span<char> environment = variable(kDeviceEnvironmentName);
  DeviceAccess access(kAllDevices);
  std::ranges::fill(environment, kPoison);
}

Module::~Module() {
  for (Block *block : ownVariables_)
    release(block);
  count(Counter::Modules, -1);
}

void Module::readKernelEnvironment(Kernel &kernel) const {
  constexpr size_t kVersion5Size = 40;
  constexpr char kGenericMode = 1;
  auto found = variables_.find(kernel.name + "_kernel_environment");
  if (found == variables_.end())
    return;
  std::string_view bytes = file_.contents(found->second.symbol);
  if (bytes.size() < kVersion5Size)
    return;
  kernel.role = Kernel::OpenMp;
  kernel.environmentMaxThreads = load<int32_t>(&bytes[8]);
  // Code for less than a warp is the same as for a whole one, which generic mode needs. Only CUDA
  // holds a launch to the limit in the image.
  if (bytes[2] == kGenericMode && kernel.environmentMaxThreads > 0)
    kernel.environmentMaxThreads = std::max<int32_t>(kernel.environmentMaxThreads, kernel.warpSize);
  if (bytes[2] == kGenericMode && vendor_ == Vendor::Amd)
    kernel.maxThreads = std::max(kernel.maxThreads, kernel.warpSize);
  kernel.reductionBytes = load<uint32_t>(&bytes[20]);
  kernel.hasVersion5Arguments = bytes.size() == kVersion5Size;
  if (!kernel.hasVersion5Arguments)
    kernel.reductionSlots = load<uint32_t>(&bytes[24]);
}

Kernel *Module::kernel(std::string_view name) {
  auto found = std::ranges::find(kernels_, name, &Kernel::name);
  return found == kernels_.end() ? nullptr : &*found;
}

// Storage for a variable that only the GPU's code generator made, or of an image without code.
char *Module::createVariable(const ElfSymbol &symbol) {
  size_t size = symbol.entry.st_size;
  Block *block = allocate(Memory::Image, device_, std::max<size_t>(size, 1), 16);
  if (!block)
    violation("no room for the variable %s", std::string(symbol.name).c_str());
  ownVariables_.push_back(block);

  DeviceAccess access(kAllDevices);
  memset(block->begin, 0, size);
  file_.contents(symbol).copy(block->begin, size);
  return block->begin;
}

std::span<char> Module::variable(std::string_view name) {
  auto found = variables_.find(name);
  if (found == variables_.end())
    return {};
  auto &[symbol, address] = found->second;
  if (!address && code_)
    address = code_->symbol(name);
  if (!address)
    address = createVariable(symbol);
  return {address, symbol.entry.st_size};
}

std::vector<std::string_view> Module::variablesNamed(std::string_view prefix) const {
  std::vector<std::string_view> names;
  for (auto i = variables_.lower_bound(prefix);
       i != variables_.end() && i->first.starts_with(prefix); ++i)
    names.push_back(i->first);
  return names;
}

} // namespace ferry::fake

// Device images: everything that Ferry reads from one before a driver or the loader gets it.
#include "fuzzers.h"
#include "plugins/amdgpu/code_object.h"
#include "plugins/amdgpu/target_id.h"
#include "plugins/common/elf_file.h"
#include "plugins/common/gpu/launch_geometry.h"
#include "plugins/common/image_target.h"
#include "plugins/host/shared_object.h"
#include "support/settings.h"

#include "llvm/ADT/StringExtras.h"

namespace ferry::fuzz {
namespace {

/// Whatever an image says of a kernel, its launch stays within the device's limits.
void checkKernelEnvironment(llvm::StringRef bytes) {
  std::optional<KernelEnvironment> environment = accepted(KernelEnvironment::parse(bytes));
  if (!environment)
    return;
  constexpr KernelLimits kLimits{.maxThreads = 1024, .warpSize = 32};
  constexpr GeometryRules kRules{.defaultThreads = 128, .defaultTeams = 3200, .maxTeams = 65535};
  Geometry geometry =
      chooseGeometry(*environment, kLimits, {.tripCount = 1000}, kRules, settings());
  FUZZ_CHECK(geometry.threads[0] >= 1 && geometry.threads[0] <= kLimits.maxThreads);
  FUZZ_CHECK(geometry.teams[0] >= 1 && geometry.teams[0] <= kRules.maxTeams);
}

void checkSymbols(const ElfFile &elf) {
  for (const auto &[name, symbol] : elf.symbols()) {
    FUZZ_CHECK(isPartOf(name, elf.bytes()) && elf.findSymbol(name));
    if (!name.ends_with("_environment"))
      continue;
    if (std::optional<llvm::StringRef> value = accepted(elf.initialValue(symbol))) {
      FUZZ_CHECK(isPartOf(*value, elf.bytes()));
      checkKernelEnvironment(*value);
    }
  }
}

void checkCodeObject(llvm::StringRef bytes) {
  std::optional<amdgpu::CodeObject> object = accepted(amdgpu::CodeObject::parse(bytes));
  if (!object)
    return;
  for (const auto &kernel : object->kernels)
    for (amdgpu::ArgumentSlot slot : kernel.second.arguments)
      FUZZ_CHECK(uint64_t{slot.offset} + slot.size <= kernel.second.argumentBytes);
}

void checkSharedObject(llvm::StringRef bytes) {
  std::optional<host::SharedObject> object = accepted(host::SharedObject::parse(bytes));
  if (!object)
    return;
  std::string table = object->bindSymbols([&](llvm::StringRef name) {
    FUZZ_CHECK(isPartOf(name, bytes));
    return DeviceAddress(name.size() % 2);
  });
  FUZZ_CHECK(isPartOf(object->symbolTable(), bytes));
  FUZZ_CHECK(table.size() == object->symbolTable().size());
}

} // namespace

void images(llvm::StringRef input) {
  llvm::StringRef given = copyToPageEnd(input);
  std::optional<ImageTarget> target = accepted(identifyImage(given));
  if (!target)
    return;
  FUZZ_CHECK(isPartOf(target->bytes, given));
  // The architecture goes into file names and compiler options.
  FUZZ_CHECK(llvm::all_of(target->architecture, [](char each) {
    return llvm::isAlnum(each) || llvm::StringRef("_-+:").contains(each);
  }));
  if (target->kind == DeviceKind::Amdgpu)
    llvm::consumeError(amdgpu::checkTargetId(target->architecture, {"gfx90a:sramecc+:xnack-"}));

  // Each plugin works on an aligned copy.
  constexpr size_t kAlignment = 8;
  llvm::StringRef bytes = copyToPageEnd(target->bytes.str(), kAlignment);
  std::optional<ElfFile> elf = accepted(ElfFile::parse(bytes));
  if (!elf)
    return;
  checkSymbols(*elf);
  if (target->kind == DeviceKind::Amdgpu)
    checkCodeObject(bytes);
  else if (target->kind == DeviceKind::Host)
    checkSharedObject(bytes);
}

} // namespace ferry::fuzz

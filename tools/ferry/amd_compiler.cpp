#include "amd_compiler.h"

#include "plugins/common/elf_file.h"
#include "plugins/common/gpu/gpu_kernel.h"
#include "plugins/common/image_target.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::tool {
namespace {

std::string amdVerdict(const ProgramFile &file, const std::string &sign, bool isCertain = true) {
  return format("'{0}' cannot run on Ferry: it {1}, so it was built by AMD's amdclang or "
                "amdflang{2} and needs that compiler's own runtime; rebuild it with LLVM's clang "
                "19 to 23 or flang 22",
                file.path, sign, isCertain ? "" : ", or by a development version of LLVM,");
}

bool hasAmdKernel(llvm::StringRef wrapped) {
  auto image = llvm::expectedToOptional(identifyImage(wrapped));
  auto elf = image ? llvm::expectedToOptional(ElfFile::parse(image->bytes)) : std::nullopt;
  return elf && llvm::any_of(elf->symbols(), [&](const auto &symbol) {
           if (!symbol.first.ends_with("_kernel_environment"))
             return false;
           auto environment = llvm::expectedToOptional(elf->initialValue(symbol.second));
           return environment && KernelEnvironment::isAmdsOwn(*environment);
         });
}

} // namespace

std::optional<std::string> whyLinkedForAmd(const ProgramFile &file) {
  constexpr llvm::StringLiteral kAmdFunctions[] = {
      "llvm_omp_target_alloc_multi_devices", "omp_is_coarse_grain_mem_region",
      "omp_register_coarse_grain_mem", "ompx_get_team_procs"};
  // The compiler's name alone shows nothing: HIP code beside LLVM's OpenMP code leaves it too.
  bool namesAmd = file.compilers.contains("AMD clang") || file.compilers.contains("AMD flang");
  for (llvm::StringRef name : file.neededNames)
    if (name.starts_with("libomptarget.so") && name.ends_with("git"))
      return amdVerdict(file, format("links {0}", name), namesAmd);
  for (llvm::StringRef name : file.imports)
    if (llvm::is_contained(kAmdFunctions, name))
      return amdVerdict(file, format("calls {0}", name));
  return std::nullopt;
}

std::optional<std::string> whyBuiltForAmd(const ProgramFile &file) {
  return whyLinkedForAmd(file).or_else([&]() -> std::optional<std::string> {
    if (llvm::none_of(file.images, hasAmdKernel))
      return std::nullopt;
    return amdVerdict(file, "has kernels of AMD's own kinds");
  });
}

} // namespace ferry::tool

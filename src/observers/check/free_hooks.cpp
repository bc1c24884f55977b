#include "observers/check/free_hooks.h"

#include "runtime/process.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MathExtras.h"

#include <atomic>
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

namespace ferry::check {
namespace {

std::atomic<void (*)(HostRange, const void *)> freeListener{nullptr};

void announceFree(void *block, const void *returnAddress) {
  if (block)
    freeListener.load()(HostRange::ofSize(HostAddress(block), malloc_usable_size(block)),
                        returnAddress);
}

void hookedFree(void *block) {
  announceFree(block, __builtin_return_address(0));
  std::free(block);
}

void *hookedRealloc(void *block, size_t size) {
  auto before = HostRange::ofSize(HostAddress(block), block ? malloc_usable_size(block) : 0);
  void *moved = std::realloc(block, size);
  if (!before.empty() && moved && HostAddress(moved) != before.begin)
    freeListener.load()(before, __builtin_return_address(0));
  return moved;
}

int hookedMunmap(void *begin, size_t size) {
  freeListener.load()(HostRange::ofSize(HostAddress(begin), size), __builtin_return_address(0));
  return munmap(begin, size);
}

// The C++ library's operator delete jumps to free, so the return address is the program's.
void *hookFor(llvm::StringRef name) {
  return llvm::StringSwitch<void *>(name)
      .Case("free", reinterpret_cast<void *>(hookedFree))
      .Case("realloc", reinterpret_cast<void *>(hookedRealloc))
      .Case("munmap", reinterpret_cast<void *>(hookedMunmap))
      .Default(nullptr);
}

void redirect(uintptr_t slot, void *hook, HostRange readOnly) {
  void **cell = HostAddress(slot).pointer<void *>();
  if (*cell == hook)
    return;
  void *page = HostAddress(llvm::alignDown(slot, kPageSize)).pointer();
  bool isReadOnly = readOnly.contains(HostAddress(slot));
  if (isReadOnly && mprotect(page, kPageSize, PROT_READ | PROT_WRITE) != 0)
    return;
  std::atomic_ref(*cell).store(hook);
  if (isReadOnly)
    mprotect(page, kPageSize, PROT_READ);
}

void redirectImports(uintptr_t base, const Elf64_Dyn *dynamic, HostRange readOnly) {
  std::array<uintptr_t, DT_NUM> tags{};
  for (; dynamic->d_tag != DT_NULL; ++dynamic)
    if (dynamic->d_tag < DT_NUM)
      tags[dynamic->d_tag] = dynamic->d_un.d_val;
  // glibc has turned these offsets into addresses.
  const auto *symbols = HostAddress(tags[DT_SYMTAB]).pointer<const Elf64_Sym>();
  const char *names = HostAddress(tags[DT_STRTAB]).pointer<const char>();
  for (auto [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela &relocation :
         llvm::ArrayRef(HostAddress(tags[table]).pointer<const Elf64_Rela>(),
                        tags[size] / sizeof(Elf64_Rela))) {
      auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
        continue;
      const Elf64_Sym &symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      // A symbol with a value is the program's stub for the function, which the hooks call too.
      if (void *hook = symbol.st_value == 0 ? hookFor(names + symbol.st_name) : nullptr)
        redirect(base + relocation.r_offset, hook, readOnly);
    }
}

/// The checker's own frees must not come back to it, and drivers free under their own locks.
bool isProgramCode(const dl_phdr_info &module) {
  llvm::StringRef path = module.dlpi_name;
  llvm::StringRef name = path.substr(path.rfind('/') + 1);
  return !path.starts_with("/proc/") &&
         llvm::none_of(std::array{"linux-vdso", "ld-linux", "libc.", "libomp", "libcuda.",
                                  "libnvidia", "libhsa"},
                       [&](const char *prefix) { return name.starts_with(prefix); });
}

int hookModule(dl_phdr_info *module, size_t, void *) {
  if (!isProgramCode(*module))
    return 0;
  const Elf64_Dyn *dynamic = nullptr;
  HostRange readOnly;
  for (const Elf64_Phdr &header : llvm::ArrayRef(module->dlpi_phdr, module->dlpi_phnum)) {
    uintptr_t begin = module->dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_DYNAMIC && (header.p_flags & PF_W) != 0)
      dynamic = HostAddress(begin).pointer<const Elf64_Dyn>();
    else if (header.p_type == PT_GNU_RELRO)
      readOnly = {HostAddress(begin),
                  HostAddress(llvm::alignDown(begin + header.p_memsz, kPageSize))};
  }
  // A module that another thread is still loading has not been relocated yet.
  dl_find_object found{};
  if (dynamic && _dl_find_object(const_cast<Elf64_Dyn *>(dynamic), &found) == 0)
    redirectImports(module->dlpi_addr, dynamic, readOnly);
  return 0;
}

} // namespace

void hookFrees(void (*onFree)(HostRange, const void *)) {
  // The size of a block is known only if one allocator supplies both functions.
  if (moduleOf(reinterpret_cast<void *>(std::free)).memory !=
      moduleOf(reinterpret_cast<void *>(malloc_usable_size)).memory)
    return;
  freeListener = onFree;
  dl_iterate_phdr(hookModule, nullptr);
}

} // namespace ferry::check

#include "platform/module_imports.h"

#include "platform/pages.h"
#include "platform/peek.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

#include <atomic>

namespace ferry {
namespace {

/// Until then a slot holds 0, or an address as in the module's file.
bool isRelocated(const Module &module, HostAddress slot) {
  const uintptr_t value = std::atomic_ref(*slot.pointer<uintptr_t>()).load();
  return module.isProgram || (value != 0 && value >= module.memory.size());
}

/// Returns whether that has changed it.
bool storeImport(const Module &module, HostAddress slot, void *function) {
  std::atomic_ref import(*slot.pointer<void *>());
  if (import.load() == function)
    return false;
  if (!HostRange{pageOf(module.relocated.begin), pageOf(module.relocated.end)}.contains(slot)) {
    import.store(function);
    return true;
  }
  // The loader protects the page once it has finished, so one that is writable must stay so.
  if (tryWrite(slot, {reinterpret_cast<const std::byte *>(&function), sizeof function}))
    return true;
  if (!protectPages(slot.pointer(), 1, PROT_READ | PROT_WRITE))
    return false;
  import.store(function);
  protectPages(slot.pointer(), 1, PROT_READ);
  return true;
}

Redirection
redirectSlots(const link_map &module,
              llvm::function_ref<void *(const Elf64_Sym &, llvm::StringRef)> replacement) {
  Redirection done;
  const auto *symbols = dynamicTable<Elf64_Sym>(module, DT_SYMTAB);
  const auto *names = dynamicTable<char>(module, DT_STRTAB);
  forEachRelocation(module, [&](const Elf64_Rela &relocation) {
    auto type = ELF64_R_TYPE(relocation.r_info);
    if (type != cpu::kCallRelocation && type != cpu::kAddressRelocation)
      return;
    const Elf64_Sym &symbol = symbols[ELF64_R_SYM(relocation.r_info)];
    void *function = replacement(symbol, names + symbol.st_name);
    if (!function)
      return;
    const HostAddress slot(module.l_addr + relocation.r_offset);
    if (const Module whole = moduleOf(module.l_ld); isRelocated(whole, slot))
      done.hasChanged |= storeImport(whole, slot, function);
    else if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK)
      done.isComplete = false;
  });
  return done;
}

} // namespace

uintptr_t dynamicValue(const link_map &module, int tag) {
  for (const Elf64_Dyn *entry = module.l_ld; entry && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

void forEachRelocation(const link_map &module, llvm::function_ref<void(const Elf64_Rela &)> visit) {
  auto table = [&](int tag, int sizeTag) {
    return llvm::ArrayRef(dynamicTable<Elf64_Rela>(module, tag),
                          dynamicValue(module, sizeTag) / sizeof(Elf64_Rela));
  };
  llvm::for_each(table(DT_JMPREL, DT_PLTRELSZ), visit);
  llvm::for_each(table(DT_RELA, DT_RELASZ).drop_front(dynamicValue(module, DT_RELACOUNT)), visit);
}

Redirection redirectImports(const link_map &module, Replacements replacement) {
  return redirectSlots(module, [&](const Elf64_Sym &symbol, llvm::StringRef name) {
    // A symbol with a value is the module's own, or the stub that stands for the function in the
    // whole process, which a replacement would call too.
    return symbol.st_value == 0 ? replacement(name) : nullptr;
  });
}

void redirectImportsEverywhere(Replacements replacement) {
  const link_map *ferry = linkMapOf(reinterpret_cast<const void *>(&storeImport));
  forEachModule([&](const link_map &module, llvm::StringRef) {
    if (&module != ferry)
      redirectImports(module, replacement);
  });
}

void bindWeakImports(llvm::function_ref<void *(llvm::StringRef, const void *)> replacement) {
  whileModulesStay([&] { // So that no two threads change the protection of a page.
    const link_map &own = *linkMapOf(reinterpret_cast<const void *>(&storeImport));
    forEachRelocation(own, [&](const Elf64_Rela &relocation) {
      const Elf64_Sym &symbol =
          dynamicTable<Elf64_Sym>(own, DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_WEAK)
        return;
      const HostAddress slot(own.l_addr + relocation.r_offset);
      if (void *function = replacement(dynamicTable<char>(own, DT_STRTAB) + symbol.st_name,
                                       *slot.pointer<void *>()))
        storeImport(moduleOf(own.l_ld), slot, function);
    });
  });
}

void beforeFinalising(const link_map &module, void (*handler)()) {
  static constinit void (*first)() = nullptr, (*second)() = nullptr;
  whileModulesStay([&] {
    // The loader calls them from the last to the first.
    const llvm::ArrayRef finalisers(dynamicTable<void (*)()>(module, DT_FINI_ARRAY),
                                    dynamicValue(module, DT_FINI_ARRAYSZ) / sizeof handler);
    if (first || finalisers.empty())
      return;
    first = handler;
    second = finalisers.back();
    storeImport(moduleOf(module.l_ld), HostAddress(static_cast<const void *>(&finalisers.back())),
                reinterpret_cast<void *>(+[] { first(), second(); }));
  });
}

void redirectOwnCalls(const link_map &module, llvm::StringRef function, void *replacement) {
  redirectSlots(module, [&](const Elf64_Sym &, llvm::StringRef name) {
    return name == function ? replacement : nullptr;
  });
}

} // namespace ferry

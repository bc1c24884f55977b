#include "platform/module_symbols.h"

#include "platform/cpu/cpu.h"
#include "platform/module_imports.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/DJB.h"

#include <atomic>
#include <dlfcn.h>
#include <utility>

namespace ferry {
namespace {

constexpr uint16_t kOldVersionBit = 0x8000;

const Elf64_Sym &symbolIn(const void *table, uint32_t index) {
  return static_cast<const Elf64_Sym *>(table)[index];
}

/// A DT_GNU_HASH table. A bucket gives the first of a run of symbols. Each of those has its hash in
/// `hashes`, with the lowest bit set at the end of the run.
struct LoadedHashTable {
  explicit LoadedHashTable(const uint32_t *words)
      : first(words[1]), buckets(words + 4 + size_t{2} * words[2], words[0]) {}

  bool endsRun(uint32_t symbol) const { return (buckets.end()[symbol - first] & 1) != 0; }

  uint32_t first;
  llvm::ArrayRef<uint32_t> buckets;
};

template <typename Record> const Record *recordAfter(const void *record, size_t offset) {
  return (HostAddress(record) + offset).pointer<const Record>();
}

} // namespace

ModuleSymbols::ModuleSymbols(const link_map &module)
    : module_(module), symbols_(dynamicTable<Elf64_Sym>(module, DT_SYMTAB)),
      names_(dynamicTable<char>(module, DT_STRTAB)),
      hashTable_(dynamicTable<uint32_t>(module, DT_GNU_HASH)),
      versions_(dynamicTable<uint16_t>(module, DT_VERSYM)) {}

ModuleSymbols::Export ModuleSymbols::exportAt(uint32_t symbol) const {
  const Elf64_Sym &entry = symbolIn(symbols_, symbol);
  return {names_ + entry.st_name,
          HostRange::ofSize(HostAddress(module_.l_addr + entry.st_value), entry.st_size),
          ELF64_ST_BIND(entry.st_info) != STB_GLOBAL,
          versions_ && (versions_[symbol] & kOldVersionBit) != 0};
}

uint32_t ModuleSymbols::symbolCount() const {
  if (!hashTable_) {
    const auto *olderTable = dynamicTable<uint32_t>(module_, DT_HASH);
    return olderTable ? olderTable[1] : 0;
  }
  LoadedHashTable table(hashTable_);
  uint32_t last = table.buckets.empty() ? 0 : std::ranges::max(table.buckets);
  if (last == 0)
    return table.first;
  while (!table.endsRun(last))
    ++last;
  return last + 1;
}

std::optional<ModuleSymbols::Export> ModuleSymbols::findExport(llvm::StringRef name,
                                                               HostAddress address) const {
  auto matches = [&](uint32_t symbol) {
    const Elf64_Sym &entry = symbolIn(symbols_, symbol);
    return entry.st_shndx != SHN_UNDEF && name == names_ + entry.st_name &&
           (!address || exportAt(symbol).memory.begin == address);
  };
  if (!hashTable_) {
    for (uint32_t symbol = 0, count = symbolCount(); symbol < count; ++symbol)
      if (matches(symbol))
        return exportAt(symbol);
    return std::nullopt;
  }
  LoadedHashTable table(hashTable_);
  uint32_t symbol =
      table.buckets.empty() ? 0 : table.buckets[llvm::djbHash(name) % table.buckets.size()];
  for (; symbol != 0; symbol = table.endsRun(symbol) ? 0 : symbol + 1)
    if (matches(symbol))
      return exportAt(symbol);
  return std::nullopt;
}

void ModuleSymbols::forEachExportedVariable(llvm::function_ref<void(const Export &)> visit) const {
  for (uint32_t symbol = 0, count = symbolCount(); symbol < count; ++symbol)
    if (const Elf64_Sym &entry = symbolIn(symbols_, symbol);
        entry.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(entry.st_info) == STT_OBJECT)
      visit(exportAt(symbol));
}

bool ModuleSymbols::definesVersions() const {
  return dynamicTable<Elf64_Verdef>(module_, DT_VERDEF) != nullptr;
}

const ModuleSymbols::References &ModuleSymbols::references(Referents referents) {
  std::optional<References> &known = references_[std::to_underlying(referents)];
  if (known)
    return *known;
  References &all = known.emplace();
  forEachRelocation(module_, [&](const Elf64_Rela &relocation) {
    Reference reference{static_cast<uint32_t>(ELF64_R_SYM(relocation.r_info)),
                        static_cast<uint32_t>(ELF64_R_TYPE(relocation.r_info)),
                        HostAddress(module_.l_addr + relocation.r_offset)};
    uint32_t type = reference.type;
    if (reference.symbol == 0 || (type != cpu::kAddressRelocation && type != cpu::kCallRelocation &&
                                  type != cpu::kCopyRelocation && type != cpu::kAbsoluteRelocation))
      return;
    const Elf64_Sym &symbol = symbolIn(symbols_, reference.symbol);
    const bool isOwnVariable = symbol.st_shndx != SHN_UNDEF && type != cpu::kCopyRelocation &&
                               ELF64_ST_TYPE(symbol.st_info) != STT_FUNC;
    if (isOwnVariable != (referents == Referents::OwnVariables))
      return;
    // Only the loader writes the other kinds; this one is a pointer that the program may change.
    auto [earlier, isNew] = all.try_emplace(names_ + symbol.st_name, reference);
    if (!isNew && earlier->second.type != cpu::kCopyRelocation && type != cpu::kAbsoluteRelocation)
      earlier->second = reference;
  });
  return all;
}

void ModuleSymbols::forEachInterposableFunction(llvm::function_ref<void(llvm::StringRef)> visit) {
  for (const auto &[name, reference] : references())
    if (const Elf64_Sym &entry = symbolIn(symbols_, reference.symbol);
        entry.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(entry.st_info) == STT_FUNC)
      visit(name);
}

const char *ModuleSymbols::versionNeededBy(uint32_t symbol) const {
  const auto *file = versions_ ? dynamicTable<Elf64_Verneed>(module_, DT_VERNEED) : nullptr;
  for (; file; file = file->vn_next ? recordAfter<Elf64_Verneed>(file, file->vn_next) : nullptr) {
    const auto *version = recordAfter<Elf64_Vernaux>(file, file->vn_aux);
    for (size_t left = file->vn_cnt; left != 0; --left) {
      if (version->vna_other == (versions_[symbol] & ~kOldVersionBit))
        return names_ + version->vna_name;
      version = recordAfter<Elf64_Vernaux>(version, version->vna_next);
    }
  }
  return nullptr;
}

HostAddress ModuleSymbols::search(void *handle, llvm::StringRef name, const char *version) const {
  llvm::SmallString<128> terminated = name;
  auto ask = [&](auto *function) {
    void *found =
        cpu::callAsIfFrom(handle, terminated.c_str(), version, reinterpret_cast<void *>(function),
                          cpu::returnInstructionIn(dynamicTable<uint8_t>(module_, DT_INIT)));
    if (!found)
      dlerror(); // The program must not take a failure here for one of its own.
    return HostAddress(found);
  };
  // Unlike dlvsym, a relocation also takes the definition of a module that has no versions.
  HostAddress newest = ask(dlsym);
  const link_map *definer = version ? linkMapOf(newest.pointer()) : nullptr;
  if (!version || (definer && !ModuleSymbols(*definer).definesVersions()))
    return newest;
  HostAddress exact = ask(dlvsym);
  return exact ? exact : newest;
}

HostAddress ModuleSymbols::definitionBehind(HostAddress address, llvm::StringRef name,
                                            const char *version) {
  const link_map *holder = linkMapOf(address.pointer());
  if (!holder || holder->l_prev || *holder->l_name != '\0')
    return address;
  // The program is never unloaded. Its references are read once, and then only looked at.
  static ModuleSymbols &program = *[&] {
    auto *symbols = new ModuleSymbols(*holder);
    symbols->references();
    return symbols;
  }();
  const References &all = program.references();
  auto found = all.find(name);
  if (found == all.end() ||
      (found->second.type != cpu::kCopyRelocation &&
       symbolIn(program.symbols_, found->second.symbol).st_shndx != SHN_UNDEF))
    return address;
  return program.search(RTLD_NEXT, name, version);
}

ModuleSymbols::Binding ModuleSymbols::bindingOf(llvm::StringRef name) {
  Binding binding;
  const char *version = nullptr;
  bool isKnown = false;
  const std::optional<Export> own = findExport(name);
  const References &all =
      references(own && !references().contains(name) ? Referents::OwnVariables : Referents::Others);
  if (auto found = all.find(name); found != all.end()) {
    const Reference &reference = found->second;
    binding.isReferenced = true;
    version = versionNeededBy(reference.symbol);
    if (reference.type != cpu::kAbsoluteRelocation) {
      HostAddress value = reference.type == cpu::kCopyRelocation
                              ? reference.place
                              : HostAddress(std::atomic_ref(*reference.place.pointer<uintptr_t>())
                                                .load(std::memory_order_relaxed));
      isKnown = reference.type != cpu::kCallRelocation || linkMapOf(value.pointer()) != &module_ ||
                value == exportAt(reference.symbol).memory.begin;
      if (isKnown)
        binding.address = value;
      else
        binding.lazyStub = HostAddress(cpu::lazyStubOf(reference.place.value(), value.value()));
    }
  } else if (own) {
    // With no relocation, the linker has bound the module's code to its own definition.
    binding.address = own->memory.begin;
    isKnown = true;
  }
  if (!isKnown)
    binding.address = search(RTLD_DEFAULT, name, version);
  binding.definition = definitionBehind(binding.address, name, version);
  return binding;
}

} // namespace ferry

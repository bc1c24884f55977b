#include "platform/elf_variables.h"

#include "llvm/Object/ELF.h"

namespace ferry {

Error forEachElfVariable(llvm::StringRef bytes,
                         llvm::function_ref<void(const ElfVariable &)> visit) {
  FERRY_TRY_ASSIGN(auto file, llvm::object::ELF64LEFile::create(bytes));
  FERRY_TRY_ASSIGN(auto sections, file.sections());
  for (const auto &table : sections) {
    if (table.sh_type != llvm::ELF::SHT_SYMTAB && table.sh_type != llvm::ELF::SHT_DYNSYM)
      continue;
    FERRY_TRY_ASSIGN(auto symbols, file.symbols(&table));
    FERRY_TRY_ASSIGN(llvm::StringRef names, file.getStringTableForSymtab(table, sections));
    for (const auto &symbol : symbols) {
      if (symbol.getType() != llvm::ELF::STT_OBJECT || symbol.st_size == 0 ||
          symbol.isUndefined() || symbol.st_shndx >= sections.size())
        continue;
      const auto &section = sections[symbol.st_shndx];
      FERRY_TRY_ASSIGN(llvm::StringRef sectionName, file.getSectionName(section));
      visit({names.substr(symbol.st_name).split('\0').first, sectionName, symbol.st_value,
             symbol.st_size, (section.sh_flags & llvm::ELF::SHF_WRITE) != 0});
    }
  }
  return Error::success();
}

} // namespace ferry

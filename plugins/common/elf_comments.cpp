#include "plugins/common/elf_comments.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

namespace ferry {

Expected<llvm::StringRef> readElfComments(llvm::StringRef image) {
  FERRY_TRY_ASSIGN(auto elf, llvm::object::ELF64LEFile::create(image));
  FERRY_TRY_ASSIGN(auto sections, elf.sections());
  FERRY_TRY_ASSIGN(llvm::StringRef names, elf.getSectionStringTable(sections));
  for (const auto &section : sections) {
    FERRY_TRY_ASSIGN(llvm::StringRef name, elf.getSectionName(section, names));
    if (name == ".comment") {
      FERRY_TRY_ASSIGN(llvm::ArrayRef<uint8_t> comments, elf.getSectionContents(section));
      return llvm::toStringRef(comments);
    }
  }
  return llvm::StringRef();
}

} // namespace ferry

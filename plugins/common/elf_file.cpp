#include "plugins/common/elf_file.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

#include <cstring>

namespace ferry {
namespace {

using LlvmElf = llvm::object::ELF64LEFile;

Error damagedElf(Error cause) {
  return makeError(ErrorCode::InvalidImage, "the device image is damaged: {0}",
                   takeFailure(std::move(cause)).message);
}

Error indexSymbols(const LlvmElf &elf, llvm::DenseMap<llvm::StringRef, ElfSymbol> &symbols) {
  FERRY_TRY_ASSIGN(auto sections, elf.sections());
  for (const LlvmElf::Elf_Shdr &section : sections) {
    if (section.sh_type != llvm::ELF::SHT_SYMTAB && section.sh_type != llvm::ELF::SHT_DYNSYM)
      continue;
    FERRY_TRY_ASSIGN(auto table, elf.symbols(&section));
    FERRY_TRY_ASSIGN(llvm::StringRef names, elf.getStringTableForSymtab(section, sections));
    symbols.reserve(table.size());
    for (const LlvmElf::Elf_Sym &symbol : table) {
      if (symbol.isUndefined() || symbol.getType() == llvm::ELF::STT_FILE ||
          symbol.getType() == llvm::ELF::STT_SECTION)
        continue;
      FERRY_TRY_ASSIGN(llvm::StringRef name, symbol.getName(names));
      ElfSymbol found{symbol.st_value, symbol.st_size, symbol.st_shndx,
                      symbol.getType() == llvm::ELF::STT_FUNC};
      // A file-local symbol never hides an external one of the same name.
      if (symbol.isExternal())
        symbols.insert_or_assign(name, found);
      else
        symbols.try_emplace(name, found);
    }
  }
  return Error::success();
}

Expected<llvm::StringRef> readInitialValue(llvm::StringRef bytes, const ElfSymbol &symbol) {
  FERRY_TRY_ASSIGN(LlvmElf elf, LlvmElf::create(bytes));
  FERRY_TRY_ASSIGN(const LlvmElf::Elf_Shdr *section, elf.getSection(symbol.section));
  if (section->sh_type == llvm::ELF::SHT_NOBITS)
    return llvm::StringRef();
  FERRY_TRY_ASSIGN(llvm::ArrayRef<uint8_t> contents, elf.getSectionContents(*section));
  uint64_t offset = symbol.value - section->sh_addr;
  if (offset > contents.size() || symbol.size > contents.size() - offset)
    return makeError(ErrorCode::InvalidImage, "a symbol lies outside its section");
  return llvm::toStringRef(contents.slice(offset, symbol.size));
}

} // namespace

Expected<ElfHeader> readElfHeader(llvm::StringRef bytes) {
  using namespace llvm::ELF;
  Elf64_Ehdr header;
  if (bytes.size() < sizeof header || !bytes.starts_with(ElfMagic))
    return makeError(ErrorCode::InvalidImage, "the device image is not an ELF file");
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.getFileClass() != ELFCLASS64 || header.getDataEncoding() != ELFDATA2LSB)
    return makeError(ErrorCode::InvalidImage, "the device image is not 64-bit little-endian");
  return ElfHeader{header.e_machine, header.e_ident[EI_ABIVERSION], header.e_flags};
}

Expected<ElfFile> ElfFile::parse(llvm::StringRef bytes) {
  FERRY_TRY(readElfHeader(bytes).takeError());
  Expected<LlvmElf> elf = LlvmElf::create(bytes);
  if (!elf)
    return damagedElf(elf.takeError());
  ElfFile file;
  file.bytes_ = bytes;
  if (Error error = indexSymbols(*elf, file.symbols_))
    return damagedElf(std::move(error));
  return file;
}

std::optional<ElfSymbol> ElfFile::findSymbol(llvm::StringRef name) const {
  auto found = symbols_.find(name);
  return found == symbols_.end() ? std::nullopt : std::optional(found->second);
}

Expected<llvm::StringRef> ElfFile::initialValue(const ElfSymbol &symbol) const {
  Expected<llvm::StringRef> value = readInitialValue(bytes_, symbol);
  if (!value)
    return damagedElf(value.takeError());
  return value;
}

} // namespace ferry

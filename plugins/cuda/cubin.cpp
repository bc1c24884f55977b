#include "plugins/cuda/cubin.h"

#include "support/error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"

namespace ferry::cuda {
namespace {

using CubinFile = llvm::object::ELF64LEFile;

template <typename Relocations>
Expected<bool> relocationsName(const CubinFile &file, const CubinFile::Elf_Shdr &section,
                               Expected<Relocations> relocations, llvm::StringRef name) {
  FERRY_TRY(relocations.takeError());
  FERRY_TRY_ASSIGN(const auto *table, file.getSection(section.sh_link));
  FERRY_TRY_ASSIGN(llvm::StringRef names, file.getStringTableForSymtab(*table));
  for (const auto &relocation : *relocations) {
    FERRY_TRY_ASSIGN(const auto *symbol, file.getSymbol(table, relocation.getSymbol(false)));
    FERRY_TRY_ASSIGN(llvm::StringRef found, symbol->getName(names));
    if (found == name)
      return true;
  }
  return false;
}

/// The driver places each variable, so every use of one has a relocation that names it.
Expected<bool> hasRelocationFor(llvm::StringRef cubin, llvm::StringRef symbol) {
  FERRY_TRY_ASSIGN(CubinFile file, CubinFile::create(cubin));
  FERRY_TRY_ASSIGN(auto sections, file.sections());
  for (const CubinFile::Elf_Shdr &section : sections) {
    FERRY_TRY_ASSIGN(llvm::StringRef name, file.getSectionName(section));
    bool hasAddends = section.sh_type == llvm::ELF::SHT_RELA;
    if ((!hasAddends && section.sh_type != llvm::ELF::SHT_REL) || name.contains("debug_"))
      continue;
    Expected<bool> isNamed = hasAddends
                                 ? relocationsName(file, section, file.relas(section), symbol)
                                 : relocationsName(file, section, file.rels(section), symbol);
    if (!isNamed || *isNamed)
      return isNamed;
  }
  return false;
}

/// A kernel's attributes are each a format, a kind and 16 bits, which in one format count the bytes
/// that follow. Gives the x, y and z of its largest team, if it has a limit.
llvm::StringRef threadLimitIn(llvm::StringRef attributes) {
  constexpr size_t kHeaderSize = 4;
  constexpr char kSizedFormat = 4, kMaxThreadsKind = 5;
  while (attributes.size() >= kHeaderSize) {
    size_t size =
        attributes[0] == kSizedFormat ? llvm::support::endian::read16le(attributes.data() + 2) : 0;
    llvm::StringRef value = attributes.substr(kHeaderSize, size);
    if (attributes[1] == kMaxThreadsKind && value.size() == 3 * sizeof(uint32_t))
      return value;
    attributes = attributes.substr(kHeaderSize + size);
  }
  return {};
}

Expected<std::string> raiseThreadLimits(llvm::StringRef cubin, uint32_t warpSize,
                                        llvm::function_ref<bool(llvm::StringRef)> isChosen) {
  FERRY_TRY_ASSIGN(CubinFile file, CubinFile::create(cubin));
  FERRY_TRY_ASSIGN(auto sections, file.sections());
  std::string copy;
  for (const CubinFile::Elf_Shdr &section : sections) {
    FERRY_TRY_ASSIGN(llvm::StringRef name, file.getSectionName(section));
    llvm::StringRef kernel = name.split(".nv.info.").second;
    if (kernel.empty())
      continue;
    FERRY_TRY_ASSIGN(llvm::ArrayRef<uint8_t> attributes, file.getSectionContents(section));
    llvm::StringRef limit = threadLimitIn(llvm::toStringRef(attributes));
    if (limit.empty() || llvm::support::endian::read32le(limit.data()) >= warpSize ||
        !isChosen(kernel))
      continue;
    if (copy.empty())
      copy = cubin;
    llvm::support::endian::write32le(&copy[limit.data() - cubin.data()], warpSize);
  }
  return copy;
}

} // namespace

bool cubinRefersTo(llvm::StringRef cubin, llvm::StringRef symbol) {
  return llvm::expectedToOptional(hasRelocationFor(cubin, symbol)).value_or(true);
}

std::string cubinAllowingWarp(llvm::StringRef cubin, uint32_t warpSize,
                              llvm::function_ref<bool(llvm::StringRef)> isChosen) {
  return llvm::expectedToOptional(raiseThreadLimits(cubin, warpSize, isChosen)).value_or("");
}

} // namespace ferry::cuda

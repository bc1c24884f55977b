#include "plugins/host/shared_object.h"

#include "llvm/Object/ELF.h"

#include <cstring>

namespace ferry::host {

Expected<SharedObject> SharedObject::parse(llvm::StringRef bytes) {
  using namespace llvm::ELF;
  SharedObject object;
  FERRY_TRY_ASSIGN(auto file, llvm::object::ELF64LEFile::create(bytes));
  FERRY_TRY_ASSIGN(auto segments, file.program_headers());
  for (const auto &segment : segments) {
    // The loader would map a truncated file, and die when it touched the missing part.
    FERRY_TRY(file.getSegmentContents(segment).takeError());
    if (segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_LOAD && segment.p_flags == PF_R))
      object.constants_.push_back(
          DeviceRange::ofSize(DeviceAddress(segment.p_vaddr), segment.p_memsz));
  }
  FERRY_TRY_ASSIGN(auto sections, file.sections());
  auto table = llvm::find_if(sections, [](const auto &each) { return each.sh_type == SHT_DYNSYM; });
  if (file.getHeader().e_type != ET_DYN || table == sections.end())
    return makeError(ErrorCode::InvalidImage, "it is not a shared object; link it with -shared");
  FERRY_TRY_ASSIGN(auto symbols, file.symbols(table));
  object.symbols_ = {reinterpret_cast<const char *>(symbols.data()), table->sh_size};
  FERRY_TRY_ASSIGN(object.names_, file.getStringTableForSymtab(*table, sections));
  return object;
}

/// The loader does not search for a hidden symbol, and takes the value of an absolute one as it is.
Expected<std::string> SharedObject::bindSymbols(Resolver resolve) const {
  using namespace llvm::ELF;
  std::string table = symbols_.str();
  for (size_t offset = sizeof(Elf64_Sym); offset < table.size(); offset += sizeof(Elf64_Sym)) {
    Elf64_Sym symbol;
    std::memcpy(&symbol, &table[offset], sizeof symbol);
    if (symbol.st_shndx == SHN_UNDEF) {
      if (symbol.getType() == STT_TLS)
        continue;
      FERRY_TRY_ASSIGN(DeviceAddress address,
                       resolve(names_.substr(symbol.st_name).split('\0').first));
      if (!address)
        continue;
      symbol.st_shndx = SHN_ABS;
      symbol.st_value = address.value();
    }
    symbol.st_other = STV_HIDDEN;
    std::memcpy(&table[offset], &symbol, sizeof symbol);
  }
  return table;
}

bool SharedObject::isConstant(uint64_t offset) const {
  return llvm::any_of(constants_,
                      [&](DeviceRange range) { return range.contains(DeviceAddress(offset)); });
}

} // namespace ferry::host

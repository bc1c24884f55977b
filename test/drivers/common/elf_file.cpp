#include "test/drivers/common/elf_file.h"

#include "test/drivers/common/memory.h"

#include <algorithm>

namespace ferry::fake {
namespace {

// Like substr, but empty where the range does not fit.
std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  bool fits = offset <= bytes.size() && size <= bytes.size() - offset;
  return fits ? bytes.substr(offset, size) : std::string_view();
}

// A cubin has section types of its own, some of which take no room either.
bool takesRoom(const Elf64_Shdr &section) {
  return section.sh_type != SHT_NOBITS &&
         !(section.sh_type >= SHT_LOPROC && section.sh_flags & SHF_WRITE);
}

} // namespace

size_t ElfFile::measure(const char *start) {
  if (strncmp(start, ELFMAG, SELFMAG) != 0 || start[EI_CLASS] != ELFCLASS64)
    return 0;
  auto header = load<Elf64_Ehdr>(start);
  size_t end = std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                        header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
  for (size_t i = 0; i < header.e_shnum; ++i) {
    auto section = load<Elf64_Shdr>(start + header.e_shoff + i * sizeof(Elf64_Shdr));
    if (takesRoom(section))
      end = std::max(end, section.sh_offset + section.sh_size);
  }
  return end;
}

std::optional<ElfFile> ElfFile::open(std::string_view bytes) {
  if (bytes.size() < sizeof(Elf64_Ehdr) || !bytes.starts_with(ELFMAG) ||
      bytes[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  ElfFile file;
  file.bytes_ = bytes;
  const Elf64_Ehdr &header = file.header_ = load<Elf64_Ehdr>(bytes.data());
  file.sections_ =
      readTable<Elf64_Shdr>(slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  file.segments_ =
      readTable<Elf64_Phdr>(slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
  if (file.sections_.size() != header.e_shnum || file.segments_.size() != header.e_phnum)
    return std::nullopt;
  for (const Elf64_Shdr &section : file.sections_)
    if (takesRoom(section) && file.contents(section).size() != section.sh_size)
      return std::nullopt;
  return file;
}

std::string_view ElfFile::text(uint32_t section, uint32_t offset) const {
  if (section >= sections_.size())
    return {};
  std::string_view table = contents(sections_[section]);
  table.remove_prefix(std::min<size_t>(offset, table.size()));
  return table.substr(0, table.find('\0'));
}

const Elf64_Shdr *ElfFile::section(std::string_view name) const {
  for (const Elf64_Shdr &section : sections_)
    if (text(header_.e_shstrndx, section.sh_name) == name)
      return &section;
  return nullptr;
}

std::string_view ElfFile::contents(const Elf64_Shdr &section) const {
  return takesRoom(section) ? slice(bytes_, section.sh_offset, section.sh_size) : "";
}

std::string_view ElfFile::contents(const ElfSymbol &symbol) const {
  if (symbol.entry.st_shndx >= sections_.size())
    return {};
  const Elf64_Shdr &section = sections_[symbol.entry.st_shndx];
  return slice(contents(section), symbol.entry.st_value - section.sh_addr, symbol.entry.st_size);
}

std::vector<ElfSymbol> ElfFile::symbols(uint32_t table) const {
  std::vector<ElfSymbol> symbols;
  for (const Elf64_Shdr &section : sections_)
    if (section.sh_type == table)
      for (const Elf64_Sym &entry : entries<Elf64_Sym>(section))
        symbols.push_back({text(section.sh_link, entry.st_name), entry});
  return symbols;
}

} // namespace ferry::fake

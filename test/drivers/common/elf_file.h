// A view of a 64-bit ELF file in memory. It shares no code with the runtime's own reader, so that
// a misreading there shows. The bytes must outlive the view; a view is safe to share.
#pragma once

#include <cstdint>
#include <elf.h>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace ferry::fake {

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym entry;

  bool isDefined() const { return entry.st_shndx != SHN_UNDEF; }
  int type() const { return ELF64_ST_TYPE(entry.st_info); }
};

class ElfFile {
public:
  // Null unless the bytes are ELF, and hold all its tables and sections.
  static std::optional<ElfFile> open(std::string_view bytes);
  // For a caller that was given no size: what the file's own tables say, or 0 if it is not ELF.
  static size_t measure(const char *start);

  std::string_view bytes() const { return bytes_; }
  const Elf64_Ehdr &header() const { return header_; }
  std::span<const Elf64_Shdr> sections() const { return sections_; }
  std::span<const Elf64_Phdr> segments() const { return segments_; }

  const Elf64_Shdr *section(std::string_view name) const;
  // Empty for a section that takes no room in the file.
  std::string_view contents(const Elf64_Shdr &section) const;
  std::string_view contents(const ElfSymbol &symbol) const;
  // `table` is SHT_SYMTAB or SHT_DYNSYM.
  std::vector<ElfSymbol> symbols(uint32_t table) const;

  template <class Entry> std::vector<Entry> entries(const Elf64_Shdr &section) const {
    return readTable<Entry>(contents(section));
  }

private:
  // Copies, since an embedded file need not be aligned.
  template <class Entry> static std::vector<Entry> readTable(std::string_view bytes) {
    std::vector<Entry> table(bytes.size() / sizeof(Entry));
    if (!table.empty())
      bytes.copy(reinterpret_cast<char *>(table.data()), table.size() * sizeof(Entry));
    return table;
  }
  std::string_view text(uint32_t section, uint32_t offset) const;

  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Phdr> segments_;
};

} // namespace ferry::fake

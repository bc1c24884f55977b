#include "test/drivers/common/twin.h"

#include <algorithm>
#include <fstream>
#include <link.h>
#include <set>
#include <sstream>

namespace ferry::fake {
namespace {

constexpr std::string_view kOffloadMagic = "\x10\xFF\x10\xAD";

struct TwinSearch {
  std::string_view image;
  std::vector<std::string> beside;    // The x86 images of the objects that hold `image`.
  std::vector<std::string> elsewhere; // Those of other objects.
};

// Only an object that registers images can hold any; this spares reading all the others.
bool registersImages(const dl_phdr_info &object) {
  for (const Elf64_Phdr &segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC)
      continue;
    uintptr_t names = 0, size = 0;
    auto *entry = reinterpret_cast<const Elf64_Dyn *>(object.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB)
        names = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ)
        size = entry->d_un.d_val;
    }
    // The loader relocates this entry, except where the table is read-only.
    if (names < object.dlpi_addr)
      names += object.dlpi_addr;
    std::string_view table(reinterpret_cast<const char *>(names), size);
    return table.find("__tgt_register_lib") != table.npos;
  }
  return false;
}

// The file inside the offload wrapper that `bytes` starts with.
std::optional<ElfFile> unwrap(std::string_view bytes) {
  constexpr size_t kHeaderSize = 32, kEntrySize = 40;
  if (bytes.size() < kHeaderSize + kEntrySize)
    return std::nullopt;
  auto entry = load<uint64_t>(&bytes[16]);
  if (entry > bytes.size() - kEntrySize)
    return std::nullopt;
  auto offset = load<uint64_t>(&bytes[entry + 24]), size = load<uint64_t>(&bytes[entry + 32]);
  return offset < bytes.size() ? ElfFile::open(bytes.substr(offset, size)) : std::nullopt;
}

// Not the C library's search: a sanitizer would object to reading across a whole segment.
__attribute__((no_sanitize("address", "thread"))) std::vector<size_t>
findWrappers(const char *bytes, size_t size) {
  std::vector<size_t> offsets;
  const char *magic = kOffloadMagic.data();
  for (size_t i = 0; i + 4 <= size; ++i)
    if (bytes[i] == magic[0] && bytes[i + 1] == magic[1] && bytes[i + 2] == magic[2] &&
        bytes[i + 3] == magic[3])
      offsets.push_back(i);
  return offsets;
}

int searchObject(dl_phdr_info *object, size_t, void *state) {
  auto &search = *static_cast<TwinSearch *>(state);
  if (!registersImages(*object))
    return 0;
  bool holdsImage = false;
  std::vector<std::string_view> twins;
  for (const Elf64_Phdr &segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || segment.p_flags & PF_W || !(segment.p_flags & PF_R))
      continue;
    std::string_view bytes(reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr),
                           segment.p_filesz);
    for (size_t offset : findWrappers(bytes.data(), bytes.size())) {
      std::optional<ElfFile> file = unwrap(bytes.substr(offset));
      if (file && file->header().e_machine == EM_X86_64)
        twins.push_back(file->bytes());
      holdsImage |= file && file->bytes().starts_with(search.image);
    }
  }
  // Copied now, because another thread may unload the object afterwards.
  for (std::string_view twin : twins)
    (holdsImage ? search.beside : search.elsewhere).emplace_back(twin);
  return 0;
}

bool definesAll(const std::string &twin, const std::vector<std::string> &names) {
  std::set<std::string_view> defined;
  if (std::optional<ElfFile> file = ElfFile::open(twin))
    for (const ElfSymbol &symbol : file->symbols(SHT_DYNSYM))
      if (symbol.isDefined())
        defined.insert(symbol.name);
  return std::ranges::all_of(names, [&](auto &name) { return defined.contains(name); });
}

} // namespace

std::string findTwin(std::string_view image, const std::vector<std::string> &kernelNames) {
  TwinSearch search{image};
  dl_iterate_phdr(searchObject, &search);
  for (const std::string &twin : search.beside)
    if (definesAll(twin, kernelNames))
      return twin;
  // Some kernel is for the GPU alone; the others can still run.
  if (!search.beside.empty())
    return search.beside.front();

  if (const std::string &path = settings().twinFile; !path.empty()) {
    std::stringstream contents;
    if (!(contents << std::ifstream(path).rdbuf()))
      violation("cannot read FAKE_DRIVER_TWIN, %s", path.c_str());
    return contents.str();
  }
  for (const std::string &twin : search.elsewhere)
    if (!kernelNames.empty() && definesAll(twin, kernelNames))
      return twin;
  return {};
}

} // namespace ferry::fake

// Finds the code where tools/simulated_code.py has put it.
#include "test/drivers/common/code.h"
#include "test/drivers/simulator/interface.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MD5.h"
#include "llvm/Support/MemoryBuffer.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <unistd.h>

namespace ferry::fake {
namespace {

// A bare image holds its code in this variable.
constexpr std::string_view kCodeVariable = "__simulated_code";
// A program or library has a section for each image, named after the image's digest.
constexpr char kSectionPrefix[] = ".simulated.";
// Or after this, if the image is made at run time.
constexpr char kBitcodeName[] = "bitcode";

// Not from the dynamic loader, whose paths may be relative to a folder that has since been left.
std::set<std::string> loadedFiles() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);)
    if (size_t path = line.find('/'); path != line.npos && line.contains(" r-xp "))
      paths.insert(line.substr(path));
  return paths;
}

std::string digestOf(const ElfFile &image) {
  constexpr uint32_t kCudaAttributes = SHT_LOPROC;
  std::string head(image.bytes().substr(0, image.header().e_shoff));
  for (const Elf64_Shdr &section : image.sections())
    if (section.sh_type == kCudaAttributes && section.sh_offset < head.size())
      head.replace(section.sh_offset, section.sh_size, section.sh_size, '\0');
  return std::string(llvm::MD5::hash(llvm::arrayRefFromStringRef(head)).digest());
}

bool hasKernels(std::string_view code, std::span<const std::string> names) {
  std::optional<ElfFile> file = ElfFile::open(code);
  std::vector<ElfSymbol> symbols = file ? file->symbols(SHT_DYNSYM) : std::vector<ElfSymbol>();
  return file && std::ranges::all_of(names, [&](const std::string &name) {
           return std::ranges::contains(symbols, name + simulator::kEntrySuffix, &ElfSymbol::name);
         });
}

// A record holds only the image, so the code of a program that is being recorded is kept here.
std::filesystem::path keptCodeOf(const std::string &digest) {
  return std::filesystem::temp_directory_path() /
         ("ferry-simulated-" + std::to_string(getuid()) + "-" + digest);
}

std::string keep(std::string code, const std::string &digest) {
  if (getenv("FERRY_RECORD") || getenv("LIBOMPTARGET_RECORD"))
    llvm::consumeError(
        llvm::writeToOutput(keptCodeOf(digest).string(), [&](llvm::raw_ostream &out) {
          out << code;
          return llvm::Error::success();
        }));
  return code;
}

} // namespace

std::string findCode(const ElfFile &image, std::span<const std::string> kernelNames) {
  for (const ElfSymbol &symbol : image.symbols(SHT_SYMTAB))
    if (symbol.name == kCodeVariable)
      return std::string(image.contents(symbol));

  std::string digest = digestOf(image);
  std::string madeFromBitcode;
  for (const std::string &path : loadedFiles()) {
    auto bytes = llvm::MemoryBuffer::getFile(path, false, /*RequiresNullTerminator=*/false);
    std::optional<ElfFile> file = bytes ? ElfFile::open((*bytes)->getBuffer()) : std::nullopt;
    auto sectionFor = [&](const std::string &name) {
      const Elf64_Shdr *section = file ? file->section(kSectionPrefix + name) : nullptr;
      return section ? file->contents(*section) : "";
    };
    if (std::string_view code = sectionFor(digest); !code.empty())
      return keep(std::string(code), digest);
    if (std::string_view code = sectionFor(kBitcodeName); hasKernels(code, kernelNames))
      madeFromBitcode = code;
  }
  if (!madeFromBitcode.empty())
    return keep(madeFromBitcode, digest);
  auto kept = llvm::MemoryBuffer::getFile(keptCodeOf(digest).string());
  return kept ? (*kept)->getBuffer().str() : "";
}

} // namespace ferry::fake

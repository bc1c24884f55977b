#include "program.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

namespace ferry::tool {
namespace {

using llvm::StringRef;
using Elf = llvm::object::ELF64LEFile;

/// The linker lays the images end to end, each padded to eight bytes.
Error splitImages(StringRef section, std::vector<StringRef> &images) {
  constexpr size_t kSizeAt = 8, kHeaderSize = 32;
  while (!(section = section.ltrim('\0')).empty()) {
    uint64_t size = section.size() < kHeaderSize
                        ? 0
                        : llvm::support::endian::read64le(section.data() + kSizeAt);
    if (size < kHeaderSize || size > section.size())
      return makeError(ErrorCode::InvalidImage, "its section of device images is cut short");
    images.push_back(section.take_front(size));
    section = section.drop_front(size);
  }
  return Error::success();
}

Error readDynamicSection(const Elf &elf, const Elf::Elf_Shdr &section, ProgramFile &program) {
  FERRY_TRY_ASSIGN(auto entries, elf.getSectionContentsAsArray<Elf::Elf_Dyn>(section));
  FERRY_TRY_ASSIGN(StringRef names, elf.getLinkAsStrtab(section));
  for (const Elf::Elf_Dyn &entry : entries) {
    program.hasRpath |= entry.getTag() == llvm::ELF::DT_RPATH;
    if (entry.getTag() == llvm::ELF::DT_NEEDED)
      program.neededNames.push_back(names.substr(entry.getVal()).split('\0').first);
  }
  return Error::success();
}

Error readImports(const Elf &elf, const Elf::Elf_Shdr &section, ProgramFile &program) {
  FERRY_TRY_ASSIGN(auto symbols, elf.symbols(&section));
  FERRY_TRY_ASSIGN(StringRef names, elf.getLinkAsStrtab(section));
  for (const Elf::Elf_Sym &symbol : symbols)
    if (symbol.isUndefined() && symbol.getBinding() == llvm::ELF::STB_GLOBAL)
      program.imports.push_back(names.substr(symbol.st_name).split('\0').first);
  return Error::success();
}

Error readSections(ProgramFile &program) {
  FERRY_TRY_ASSIGN(Elf elf, Elf::create(program.contents->getBuffer()));
  FERRY_TRY_ASSIGN(auto sections, elf.sections());
  if (sections.empty())
    return makeError(ErrorCode::InvalidImage, "it has no section headers");
  for (const Elf::Elf_Shdr &section : sections) {
    if (section.sh_type == llvm::ELF::SHT_NOBITS)
      continue;
    FERRY_TRY_ASSIGN(StringRef name, elf.getSectionName(section));
    FERRY_TRY_ASSIGN(llvm::ArrayRef<uint8_t> contents, elf.getSectionContents(section));
    StringRef bytes = llvm::toStringRef(contents);
    if (section.sh_type == llvm::ELF::SHT_DYNAMIC)
      FERRY_TRY(readDynamicSection(elf, section, program));
    else if (section.sh_type == llvm::ELF::SHT_DYNSYM)
      FERRY_TRY(readImports(elf, section, program));
    else if (name == ".comment")
      program.compilers = bytes;
    else if (name == ".llvm.offloading")
      FERRY_TRY(splitImages(bytes, program.images));
    else if (name == "llvm_offload_entries" || name == "omp_offloading_entries")
      program.offloadEntries = bytes;
    else if (name == ".interp")
      program.interpreter = bytes.split('\0').first;
  }
  return Error::success();
}

/// Asks our own loader and not the one that the program names, so that none of its code runs.
Expected<std::unique_ptr<llvm::MemoryBuffer>> askLoader(const std::string &path) {
  FERRY_TRY_ASSIGN(ProgramFile self, readProgram("/proc/self/exe"));
  llvm::SmallString<128> real, listing;
  FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::real_path(path, real)));
  FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::createTemporaryFile("ferry", "txt", listing)));
  llvm::FileRemover remover(listing);
  // Unlike --list, the variable goes on past a library that is missing.
  constexpr const char *kListInstead = "LD_TRACE_LOADED_OBJECTS";
  setenv(kListInstead, "1", true);
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(self.interpreter, {self.interpreter, real}, std::nullopt,
                                         {StringRef(), listing.str(), StringRef()}, 0, 0, &problem);
  unsetenv(kListInstead);
  if (status != 0)
    return makeError(ErrorCode::InvalidImage, "the dynamic loader refuses it{0}{1}",
                     problem.empty() ? "" : ": ", problem);
  return llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(listing));
}

} // namespace

bool ProgramFile::needs(StringRef prefix) const {
  return llvm::any_of(neededNames, [&](StringRef name) { return name.starts_with(prefix); });
}

std::string locateProgram(StringRef name) {
  if (name.empty())
    return "";
  llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName(name);
  return found ? *found : name.str();
}

std::string locateFile(StringRef name) {
  return llvm::sys::fs::is_regular_file(name) ? name.str() : locateProgram(name);
}

Expected<ProgramFile> readProgram(const std::string &path) {
  auto refuse = [&](const std::string &cause) {
    return makeError(ErrorCode::InvalidArgument, "cannot read '{0}': {1}", path, cause);
  };
  if (llvm::sys::fs::exists(path) && !llvm::sys::fs::is_regular_file(path))
    return refuse("it is not a regular file");
  auto contents = llvm::MemoryBuffer::getFile(path, false, false);
  if (!contents)
    return refuse(contents.getError().message());
  ProgramFile program{path, std::move(*contents)};
  StringRef bytes = program.contents->getBuffer();
  if (bytes.starts_with("#!"))
    return refuse("it is a script; name the program or library that it runs");
  if (!bytes.starts_with("\177ELF\2\1"))
    return refuse("it is not a 64-bit ELF program or library");
  if (Error error = readSections(program))
    return refuse(takeFailure(std::move(error)).message);
  return program;
}

Expected<NeededLibraries> readNeededLibraries(const ProgramFile &program) {
  NeededLibraries libraries;
  if (program.neededNames.empty())
    return libraries;
  FERRY_TRY_ASSIGN(auto listing, askLoader(program.path));
  // "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found".
  for (StringRef line : llvm::split(listing->getBuffer(), '\n')) {
    auto [name, resolved] = line.trim().rsplit(" (0x").first.split(" => ");
    StringRef path = resolved.empty() ? name : resolved;
    if (resolved == "not found") {
      libraries.missing.push_back(name.str());
    } else if (!resolved.empty() || name.contains('/')) {
      FERRY_TRY_ASSIGN(ProgramFile library, readProgram(path.str()));
      libraries.found.push_back(std::move(library));
    }
  }
  return libraries;
}

} // namespace ferry::tool

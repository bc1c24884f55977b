#include "test/drivers/common/code.h"

#include "test/drivers/simulator/simulator.h"

#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <sys/mman.h>

namespace ferry::fake {
namespace {

// By index in the dynamic symbol table. What is not the GPU's, x86 code takes from the C library.
std::vector<void *> resolveImports(const ElfFile &file) {
  Unlocked unlocked;
  std::vector<void *> imports;
  for (const ElfSymbol &symbol : file.symbols(SHT_DYNSYM)) {
    void *&address = imports.emplace_back();
    if (symbol.isDefined() || symbol.name.empty())
      continue;
    std::string name(symbol.name);
    address = simulator::findInstruction(name);
    address = address ? address : dlsym(RTLD_DEFAULT, name.c_str());
    if (!address && ELF64_ST_BIND(symbol.entry.st_info) != STB_WEAK)
      violation("the image uses %s, which the simulator lacks", name.c_str());
  }
  return imports;
}

} // namespace

Code::Code(const std::string &bytes, int device) {
  std::optional<ElfFile> file = ElfFile::open(bytes);
  if (!file || file->header().e_type != ET_DYN)
    violation("the image's simulated code is not an x86 shared object");
  std::vector<void *> imports = resolveImports(*file);
  mapSegments(*file, device);
  relocate(*file, imports);
  protect(*file);

  for (uint32_t table : {SHT_DYNSYM, SHT_SYMTAB})
    for (const ElfSymbol &symbol : file->symbols(table))
      if (symbol.isDefined())
        offsets_.emplace(symbol.name, symbol.entry.st_value);
}

Code::~Code() { release(memory_); }

void Code::mapSegments(const ElfFile &file, int device) {
  size_t size = 0, alignment = kPageSize;
  for (const Elf64_Phdr &segment : file.segments()) {
    if (segment.p_type == PT_LOAD) {
      size = std::max(size, segment.p_vaddr + segment.p_memsz);
      alignment = std::max(alignment, segment.p_align);
    }
  }
  memory_ = allocateOpenImage(device, llvm::alignTo(size, kPageSize), alignment);
  if (!memory_)
    violation("no room for simulated code of %zu bytes", size);
  for (const Elf64_Phdr &segment : file.segments())
    if (segment.p_type == PT_LOAD)
      file.bytes().copy(memory_->begin + segment.p_vaddr, segment.p_filesz, segment.p_offset);
}

void Code::relocate(const ElfFile &file, const std::vector<void *> &imports) {
  std::vector<ElfSymbol> symbols = file.symbols(SHT_DYNSYM);
  uintptr_t base = uintptr_t(memory_->begin);
  for (const Elf64_Shdr &section : file.sections()) {
    if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC))
      continue;
    for (const Elf64_Rela &entry : file.entries<Elf64_Rela>(section)) {
      size_t index = ELF64_R_SYM(entry.r_info);
      unsigned type = ELF64_R_TYPE(entry.r_info);
      uintptr_t value = entry.r_addend;
      if (type == R_X86_64_RELATIVE)
        value += base;
      else if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT)
        value += symbols[index].isDefined() ? base + symbols[index].entry.st_value
                                            : uintptr_t(imports[index]);
      else
        violation("the image's simulated code has a relocation of type %u", type);
      memcpy(memory_->begin + entry.r_offset, &value, sizeof value);
    }
  }
}

void Code::protect(const ElfFile &file) {
  size_t variablesBegin = 0;
  for (const Elf64_Phdr &segment : file.segments()) {
    size_t first = llvm::alignDown(segment.p_vaddr, kPageSize);
    size_t end = llvm::alignTo(segment.p_vaddr + segment.p_memsz, kPageSize);
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
      mprotect(memory_->begin + first, end - first, PROT_READ | PROT_EXEC);
    if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))
      variablesBegin = std::max(variablesBegin, end);
  }
  guardPages(*memory_, {memory_->begin + variablesBegin, memory_->size - variablesBegin});
}

char *Code::symbol(std::string_view name) const {
  // PTX has no dots in names.
  std::string dotted(name);
  for (size_t at = 0; (at = dotted.find("_$_", at)) != std::string::npos;)
    dotted.replace(at, 3, ".");
  auto found = offsets_.find(name);
  found = found == offsets_.end() ? offsets_.find(dotted) : found;
  return found == offsets_.end() ? nullptr : memory_->begin + found->second;
}

} // namespace ferry::fake

#include "test/drivers/common/twin.h"

#include "test/drivers/common/device_runtime.h"

#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <ranges>
#include <sys/mman.h>

namespace ferry::fake {
namespace {

// The libraries that the twin names. They stay open, as libomp must.
std::vector<void *> openNeededLibraries(const ElfFile &file) {
  std::vector<void *> libraries;
  for (const Elf64_Shdr &section : file.sections()) {
    if (section.sh_type != SHT_DYNAMIC)
      continue;
    const char *names = file.contents(file.sections()[section.sh_link]).data();
    for (const Elf64_Dyn &entry : file.entries<Elf64_Dyn>(section)) {
      if (entry.d_tag != DT_NEEDED)
        continue;
      std::string name = names + entry.d_un.d_val;
      // Device code has no use for an offload runtime, and a second one must not be loaded.
      if (!name.starts_with("libomptarget"))
        if (void *library = dlopen(name.c_str(), RTLD_LAZY))
          libraries.push_back(library);
    }
  }
  return libraries;
}

} // namespace

Twin::Twin(const std::string &bytes, int device) {
  std::optional<ElfFile> file = ElfFile::open(bytes);
  if (!file || file->header().e_type != ET_DYN)
    violation("the twin is not an x86 shared object");
  std::vector<void *> imports = resolveImports(*file);
  mapSegments(*file, device);
  relocate(*file, imports);
  protect(*file);

  for (uint32_t table : {SHT_DYNSYM, SHT_SYMTAB})
    for (const ElfSymbol &symbol : file->symbols(table))
      if (symbol.isDefined())
        offsets_.emplace(symbol.name, symbol.entry.st_value);
  for (const Elf64_Shdr &section : file->sections())
    if (section.sh_type == SHT_INIT_ARRAY || section.sh_type == SHT_FINI_ARRAY)
      (section.sh_type == SHT_INIT_ARRAY ? constructors_ : destructors_) = {
          reinterpret_cast<Function *>(memory_->begin + section.sh_addr),
          section.sh_size / sizeof(Function)};
}

Twin::~Twin() { release(memory_); }

// By index in the dynamic symbol table.
std::vector<void *> Twin::resolveImports(const ElfFile &file) {
  Unlocked unlocked;
  std::vector<void *> libraries = openNeededLibraries(file);
  libraries.insert(libraries.begin(), RTLD_DEFAULT);
  std::vector<void *> imports;
  for (const ElfSymbol &symbol : file.symbols(SHT_DYNSYM)) {
    void *address = nullptr;
    if (!symbol.isDefined() && !symbol.name.empty()) {
      std::string name(symbol.name);
      for (void *library : libraries)
        address = address ? address : dlsym(library, name.c_str());
      address = bindDeviceRoutine(symbol.name, address);
      if (!address && ELF64_ST_BIND(symbol.entry.st_info) != STB_WEAK)
        violation("the twin needs %s, which nothing defines", name.c_str());
    }
    imports.push_back(address);
  }
  // libomp calls the dynamic loader as it starts. A kernel's thread could not, if this thread is
  // inside a library's constructor and waits for the kernel.
  for (void *library : libraries)
    if (void *start = dlsym(library, "omp_get_max_threads"))
      reinterpret_cast<int (*)()>(start)();
  dlerror();
  return imports;
}

void Twin::mapSegments(const ElfFile &file, int device) {
  size_t size = 0, alignment = kPageSize;
  for (const Elf64_Phdr &segment : file.segments()) {
    if (segment.p_type == PT_TLS)
      violation("the twin has thread-local variables, which GPU code cannot have");
    if (segment.p_type == PT_LOAD) {
      size = std::max(size, segment.p_vaddr + segment.p_memsz);
      alignment = std::max(alignment, segment.p_align);
    }
  }
  memory_ = allocateOpenImage(device, llvm::alignTo(size, kPageSize), alignment);
  if (!memory_)
    violation("no room for a twin of %zu bytes", size);
  for (const Elf64_Phdr &segment : file.segments())
    if (segment.p_type == PT_LOAD)
      file.bytes().copy(memory_->begin + segment.p_vaddr, segment.p_filesz, segment.p_offset);
}

void Twin::relocate(const ElfFile &file, const std::vector<void *> &imports) {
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
        violation("the twin has a relocation of type %u", type);
      memcpy(memory_->begin + entry.r_offset, &value, sizeof value);
    }
  }
}

// Constants stay readable: libomp looks at source locations from threads that run no kernel.
void Twin::protect(const ElfFile &file) {
  size_t variablesBegin = 0;
  for (const Elf64_Phdr &segment : file.segments()) {
    size_t first = llvm::alignDown(segment.p_vaddr, kPageSize);
    size_t end = llvm::alignTo(segment.p_vaddr + segment.p_memsz, kPageSize);
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
      mprotect(memory_->begin + first, end - first, PROT_READ | PROT_EXEC);
    if (segment.p_type == PT_GNU_RELRO || (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W)))
      variablesBegin = std::max(variablesBegin, end);
  }
  guardPages(*memory_, {memory_->begin + variablesBegin, memory_->size - variablesBegin});
}

char *Twin::symbol(std::string_view name) const {
  auto found = offsets_.find(name);
  return found == offsets_.end() ? nullptr : memory_->begin + found->second;
}

void Twin::construct() {
  for (Function constructor : std::exchange(constructors_, {}))
    constructor();
}

void Twin::destruct() {
  for (auto [function, argument] : std::views::reverse(objectDestructors_))
    function(argument);
  objectDestructors_.clear();
  for (Function destructor : std::views::reverse(std::exchange(destructors_, {})))
    destructor();
}

void Twin::addDestructor(void (*function)(void *), void *argument) {
  objectDestructors_.emplace_back(function, argument);
}

} // namespace ferry::fake

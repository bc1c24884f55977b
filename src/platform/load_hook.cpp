#include "platform/load_hook.h"

#include "platform/cpu/cpu.h"
#include "platform/pages.h"
#include "support/error.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <array>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

namespace ferry {
namespace {

/// The whole file, which is loaded as one segment.
struct HookModule {
  Elf64_Ehdr header;
  std::array<Elf64_Phdr, 3> segments;
  std::array<Elf64_Dyn, 8> dynamic;
  Elf64_Sym noSymbol;
  void (*constructor)(); ///< Made for this process, so it needs no relocation.
  std::array<char, 64> strings;
};

HookModule hookModuleFor(llvm::StringRef library, void (*hook)()) {
  constexpr uint32_t kData = PF_R | PF_W;
  constexpr size_t kSize = sizeof(HookModule), kNameAt = 1;
  constexpr size_t kDynamicAt = offsetof(HookModule, dynamic);
  constexpr size_t kDynamicSize = sizeof(HookModule::dynamic);
  HookModule file{
      .header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                 .e_type = ET_DYN,
                 .e_machine = cpu::kElfMachine,
                 .e_version = EV_CURRENT,
                 .e_phoff = offsetof(HookModule, segments),
                 .e_ehsize = sizeof(Elf64_Ehdr),
                 .e_phentsize = sizeof(Elf64_Phdr),
                 .e_phnum = std::tuple_size_v<decltype(HookModule::segments)>},
      .segments = {{{PT_LOAD, kData, 0, 0, 0, kSize, kSize, pageSize()},
                    {PT_DYNAMIC, kData, kDynamicAt, kDynamicAt, 0, kDynamicSize, kDynamicSize, 8},
                    {PT_GNU_STACK, kData}}}, // Or the stacks would become executable.
      .dynamic = {{{DT_NEEDED, {kNameAt}},
                   {DT_FLAGS_1, {DF_1_INITFIRST}},
                   {DT_INIT_ARRAY, {offsetof(HookModule, constructor)}},
                   {DT_INIT_ARRAYSZ, {sizeof(hook)}},
                   {DT_SYMTAB, {offsetof(HookModule, noSymbol)}},
                   {DT_STRTAB, {offsetof(HookModule, strings)}},
                   {DT_STRSZ, {sizeof(HookModule::strings)}},
                   {DT_NULL}}},
      .constructor = hook};
  llvm::copy(library.take_front(file.strings.size() - kNameAt - 1), &file.strings[kNameAt]);
  return file;
}

} // namespace

void *openWithHook(const char *name, int flags, void (*hook)()) {
  HookModule file = hookModuleFor(name, hook);
  int descriptor = memfd_create("ferry-load-hook", MFD_CLOEXEC);
  llvm::scope_exit closeFile([&] { close(descriptor); });
  // A debugger opens the path too, and must not find its own descriptors there.
  llvm::SmallString<64> thread;
  void *parent = nullptr;
  if (write(descriptor, &file, sizeof(file)) == sizeof(file) &&
      !llvm::sys::fs::real_path("/proc/thread-self", thread))
    parent = dlopen(format("{0}/fd/{1}", thread, descriptor).c_str(), RTLD_LAZY | RTLD_LOCAL);
  void *library = dlopen(name, flags);
  if (parent != nullptr)
    dlclose(parent);
  return library;
}

} // namespace ferry

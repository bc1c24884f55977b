#include "plugins/common/gpu/exit_order.h"

#include "plugins/common/gpu/gpu_device.h"
#include "support/message.h"

#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace ferry {
namespace {

/// The slots through which a loaded library calls the functions of others.
class LibraryImports {
public:
  explicit LibraryImports(const link_map &library) : library_(library) {
    dl_iterate_phdr(findReadOnlyPages, this);
  }

  /// Makes the library call `replacement` in place of `name`.
  void redirect(llvm::StringRef name, void *replacement) const {
    const auto *symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto *names = table<char>(DT_STRTAB);
    for (auto [tag, sizeTag] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
      for (const ElfW(Rela) &relocation :
           llvm::ArrayRef(table<ElfW(Rela)>(tag), value(sizeTag) / sizeof(ElfW(Rela))))
        if (size_t symbol = ELF64_R_SYM(relocation.r_info);
            symbol != 0 && name == names + symbols[symbol].st_name)
          store(HostAddress(library_.l_addr + relocation.r_offset), replacement);
  }

private:
  static HostAddress pageOf(uintptr_t address) {
    return HostAddress(address - address % static_cast<size_t>(getpagesize()));
  }

  static int findReadOnlyPages(dl_phdr_info *info, size_t /*size*/, void *context) {
    auto &self = *static_cast<LibraryImports *>(context);
    if (info->dlpi_addr != self.library_.l_addr)
      return 0;
    for (const ElfW(Phdr) &segment : llvm::ArrayRef(info->dlpi_phdr, info->dlpi_phnum))
      if (uintptr_t begin = info->dlpi_addr + segment.p_vaddr; segment.p_type == PT_GNU_RELRO)
        self.readOnly_ = {pageOf(begin), pageOf(begin + segment.p_memsz)};
    return 1;
  }

  uintptr_t value(int tag) const {
    for (const ElfW(Dyn) *entry = library_.l_ld; entry->d_tag != DT_NULL; ++entry)
      if (entry->d_tag == tag)
        return entry->d_un.d_val;
    return 0;
  }

  /// The loader relocates these addresses only if the dynamic section is writable.
  template <typename T> const T *table(int tag) const {
    uintptr_t address = value(tag);
    return HostAddress(address < library_.l_addr ? address + library_.l_addr : address)
        .template pointer<const T>();
  }

  void store(HostAddress slot, void *function) const {
    void *page = pageOf(slot.value()).pointer();
    bool isReadOnly = readOnly_.contains(slot);
    if (isReadOnly && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) {
      FERRY_DEBUG("cannot postpone the exit handlers of {0}", library_.l_name);
      return;
    }
    std::atomic_ref(*slot.pointer<void *>()).store(function, std::memory_order_relaxed);
    if (isReadOnly)
      mprotect(page, 1, PROT_READ);
  }

  const link_map &library_;
  HostRange readOnly_;
};

/// It takes no lock, as a forked child runs it too.
template <DeviceKind Kind> class ExitPlace {
public:
  static void reserve(void *library) {
    link_map *map = nullptr;
    if (isReserved.exchange(true) || std::atexit(run) != 0 ||
        dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&map)) != 0)
      return;
    LibraryImports imports(*map);
    imports.redirect("__cxa_atexit", reinterpret_cast<void *>(&postpone));
    imports.redirect("__cxa_finalize", reinterpret_cast<void *>(&finalize));
  }

private:
  struct Handler {
    void (*function)(void *);
    void *argument;
    Handler *older;
  };

  static int postpone(void (*function)(void *), void *argument, void *library) {
    if (hasRun.load())
      return abi::__cxa_atexit(function, argument, library);
    auto *handler = new Handler{function, argument, newest.load()};
    while (!newest.compare_exchange_weak(handler->older, handler)) {
    }
    return 0;
  }

  /// A place reserved before the program's own start-up is reached only when libraries are
  /// finalised, and the driver's turn may come before ours.
  static void finalize(void *library) {
    run();
    abi::__cxa_finalize(library);
  }

  static void run() {
    if (hasRun.load())
      return;
    GpuDevice::finishAtExit(Kind);
    hasRun.store(true);
    for (Handler *next = newest.exchange(nullptr); next;) {
      std::unique_ptr<Handler> handler(next);
      handler->function(handler->argument);
      next = handler->older;
    }
  }

  static inline std::atomic<bool> isReserved{false};
  static inline std::atomic<bool> hasRun{false};
  static inline std::atomic<Handler *> newest{nullptr};
};

} // namespace

void reserveExitPlace(void *library, DeviceKind kind) {
  if (kind == DeviceKind::Cuda)
    ExitPlace<DeviceKind::Cuda>::reserve(library);
  else
    ExitPlace<DeviceKind::Amdgpu>::reserve(library);
}

} // namespace ferry

#include "platform/module.h"

#include "platform/module_imports.h"
#include "support/immortal.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

#include <atomic>
#include <dlfcn.h>

namespace ferry {
namespace {

/// Runs `work` under the lock that keeps the list of modules still. The loader holds it only to
/// change that list, and a thread may take it again.
void withModuleCounts(llvm::function_ref<void(const dl_phdr_info &counts)> work) {
  // The counter says what the lock does, in a way that ThreadSanitizer can see.
  static constinit std::atomic<uint64_t> turns{0};
  auto call = [](dl_phdr_info *info, size_t, void *data) -> int {
    const uint64_t turn = turns.load(std::memory_order_acquire);
    (*static_cast<decltype(work) *>(data))(*info);
    turns.store(turn + 1, std::memory_order_release);
    return 1;
  };
  dl_iterate_phdr(call, &work);
}

constinit std::atomic<const link_map *> ownModule{nullptr};

/// dladdr1 takes the lock that a thread inside dlopen holds, so it is asked while Ferry is loaded.
[[gnu::constructor(101)]] void findOwnModule() {
  Dl_info symbol;
  void *module = nullptr;
  dladdr1(&ownModule, &symbol, &module, RTLD_DL_LINKMAP);
  ownModule = static_cast<const link_map *>(module);
}

/// Of Ferry's namespace, which is the one that dl_iterate_phdr walks.
const link_map *firstModule() {
  const link_map *module = ownModule;
  while (module->l_prev)
    module = module->l_prev;
  return module;
}

HostRange memoryOf(const Elf64_Phdr &segment, uintptr_t loadBias) {
  return HostRange::ofSize(HostAddress(loadBias + segment.p_vaddr), segment.p_memsz);
}

/// The modules by address. glibc's own index is newer than the systems that Ferry runs on.
class ModuleIndex {
public:
  struct Known {
    HostRange memory;
    const link_map *module;
    llvm::ArrayRef<Elf64_Phdr> segments;
  };

  /// Calls `use` if a module holds the address.
  static void find(const void *address, llvm::function_ref<void(const Known &)> use) {
    withModuleCounts([&](const dl_phdr_info &counts) {
      ModuleIndex &index = immortal<ModuleIndex>();
      index.update(counts);
      auto found = index.firstNotAbove(HostAddress(address));
      if (found != index.byAddress_.end() && found->memory.contains(HostAddress(address)))
        use(*found);
    });
  }

private:
  std::vector<Known>::iterator firstNotAbove(HostAddress address) {
    return llvm::partition_point(byAddress_,
                                 [&](const Known &each) { return each.memory.begin > address; });
  }

  /// The loader lists modules in the order of their link maps, and adds new ones at the end.
  void update(const dl_phdr_info &counts) {
    if (counts.dlpi_adds == adds_ && counts.dlpi_subs == removals_) [[likely]]
      return;
    if (counts.dlpi_subs != removals_ || byAddress_.empty()) {
      byAddress_.clear();
      last_ = nullptr;
    }
    adds_ = counts.dlpi_adds;
    removals_ = counts.dlpi_subs;
    skipped_ = byAddress_.size();
    dl_iterate_phdr(
        [](dl_phdr_info *info, size_t, void *self) {
          static_cast<ModuleIndex *>(self)->addUnlessKnown(*info);
          return 0;
        },
        this);
  }

  void addUnlessKnown(const dl_phdr_info &info) {
    if (skipped_ != 0) {
      --skipped_;
      return;
    }
    last_ = last_ ? last_->l_next : firstModule();
    Known known{{}, last_, {info.dlpi_phdr, info.dlpi_phnum}};
    for (const Elf64_Phdr &segment : known.segments)
      if (segment.p_type == PT_LOAD)
        known.memory = known.memory.hull(memoryOf(segment, info.dlpi_addr));
    byAddress_.insert(firstNotAbove(known.memory.begin), known);
  }

  std::vector<Known> byAddress_; ///< Falling, as new mappings mostly are.
  const link_map *last_ = nullptr;
  uint64_t adds_ = 0;
  uint64_t removals_ = 0;
  size_t skipped_ = 0;
};

llvm::StringRef fileNameOf(const link_map &module) {
  return llvm::sys::path::filename(module.l_name);
}

} // namespace

bool needsLibrary(const link_map &module, llvm::StringRef prefix) {
  const auto *names = dynamicTable<char>(module, DT_STRTAB);
  for (const Elf64_Dyn *entry = module.l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED && llvm::StringRef(names + entry->d_un.d_val).starts_with(prefix))
      return true;
  return false;
}

Module moduleOf(const void *address) {
  Module module;
  ModuleIndex::find(address, [&](const ModuleIndex::Known &known) {
    module = {.memory = known.memory,
              .isProgram = known.module->l_prev == nullptr,
              .path = known.module->l_name,
              .loadBias = known.module->l_addr};
    for (const Elf64_Phdr &header : known.segments) {
      const HostRange segment = memoryOf(header, module.loadBias);
      if (header.p_type == PT_GNU_RELRO)
        module.relocated = segment;
      if (header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0)
        module.writable = module.writable.hull(segment);
      if (header.p_type == PT_LOAD && segment.contains(HostAddress(address)))
        module.segment = segment;
    }
  });
  return module.segment.empty() ? Module() : module;
}

uintptr_t loadBiasOf(const link_map &module) { return module.l_addr; }

const link_map *linkMapOf(const void *address) {
  const link_map *module = nullptr;
  ModuleIndex::find(address, [&](const ModuleIndex::Known &known) { module = known.module; });
  return module;
}

const link_map &linkMapOfHandle(void *handle) {
  const link_map *module = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&module));
  return *module;
}

void whileModulesStay(llvm::function_ref<void()> work) {
  withModuleCounts([&](const dl_phdr_info &) { work(); });
}

void forEachModule(llvm::function_ref<void(const link_map &, llvm::StringRef)> visit) {
  whileModulesStay([&] {
    for (const link_map *module = firstModule(); module; module = module->l_next)
      visit(*module, module->l_name);
  });
}

uint64_t moduleLoadCount() {
  uint64_t count = 0;
  withModuleCounts([&](const dl_phdr_info &counts) { count = counts.dlpi_adds; });
  return count;
}

const link_map *loadedAfterFerry(llvm::StringRef fileName) {
  const link_map *newest = nullptr;
  for (const link_map *module = ownModule; module; module = module->l_next)
    if (fileNameOf(*module) == fileName)
      newest = module;
  return newest;
}

bool isFinalisedAfterFerry(const link_map &library) {
  bool isAfter = false;
  whileModulesStay([&] {
    for (const link_map *module = library.l_prev; module; module = module->l_prev)
      isAfter |= module == ownModule;
    for (const link_map *module = library.l_next; module; module = module->l_next)
      for (const char *name : {"libomptarget", "libLLVMOffload", "libFerryOffload"})
        isAfter &= !needsLibrary(*module, name);
  });
  return isAfter;
}

bool cameWithProgram(const link_map &library) {
  const link_map *needed = &library;
  whileModulesStay([&] {
    for (const link_map *module = library.l_prev; module; module = module->l_prev)
      if (needsLibrary(*module, fileNameOf(*needed)))
        needed = module;
  });
  return needed->l_prev == nullptr;
}

} // namespace ferry

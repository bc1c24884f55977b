// One device's copy of a shared object, loaded by the dynamic loader from a file in memory.
//
// The copy's dynamic symbol table is edited first, so that the loader binds its own symbols to
// itself, and the OpenMP routines to Ferry's (imports.h). The rest is bound as in the host code of
// the image's library, but to the device's copies (module_link.cpp). That happens between the
// loader's relocations and its constructors, under its lock: no library can go away then, and no
// other thread is binding. Thread-safe. No lock of Ferry's is held while the loader is called.
#pragma once

#include "platform/module_symbols.h"
#include "plugins/common/elf_file.h"
#include "plugins/common/image.h"
#include "plugins/host/shared_object.h"
#include "support/lock.h"

#include "llvm/Support/FileSystem.h"

#include <memory>

namespace ferry::host {

class ModuleList;

class Module : public std::enable_shared_from_this<Module> {
public:
  Module(ModuleList &list, uint64_t rank, const ImageOptions &options);
  ~Module();

  /// Copies and checks the image. Call it once, before the module is shared.
  Error read(llvm::StringRef bytes);
  /// As Image's methods.
  bool inherit(llvm::StringRef name, llvm::ArrayRef<std::byte> value);
  Error load();
  bool usesOtherModules() const { return usesOtherModules_; }
  /// Its image is gone. It stays loaded for as long as other modules are bound to it.
  void close();

  const link_map *library() const { return library_; }
  const ElfFile &elf() const { return elf_; }
  /// Fails unless the module is loaded.
  Expected<DeviceAddress> addressOf(const ElfSymbol &symbol) const;
  /// Lets the runtime copy to a constant, as it can on a GPU.
  Error makeWritable(const ElfSymbol &symbol) const;

private:
  class File;
  using Modules = std::vector<std::shared_ptr<Module>>;

  struct Inheritance {
    std::string name;
    ElfSymbol symbol;
    std::vector<std::byte> value;
  };
  /// A name to bind: an import, or else a function of the image that another module may override.
  struct Link {
    llvm::StringRef name;
    const SharedObject::Import *import = nullptr;
  };
  using Libraries = llvm::SmallVector<const link_map *, 2>;

  // module.cpp
  Error parse(llvm::StringRef bytes);
  Expected<std::shared_ptr<File>> fileToLoad();
  Error open(const File &file);
  static void beforeConstructors();
  void start(const link_map &loaded);
  Error takeOver(const Inheritance &variable) const;
  /// Takes all functions, or only one, out of an array that the loader would call.
  std::vector<uintptr_t> takeFunctions(DeviceRange array, uintptr_t only = 0) const;
  Error protect(uint64_t offset, size_t size, int access) const;
  Error store(uint64_t offset, const void *bytes, size_t size) const;

  // module_link.cpp
  Error link();
  Error bindOpenLinks();
  Error bind(const Link &link, ModuleSymbols &host, Libraries &awaited);
  Error bindToHost(const SharedObject::Import &import, const ModuleSymbols::Binding &binding) const;
  Error setImport(const SharedObject::Import &import, uintptr_t address) const;
  Error divert(const ElfSymbol &function, DeviceAddress to) const;
  std::optional<ElfSymbol> deviceVersionOf(llvm::StringRef name, HostAddress definition);
  Expected<DeviceAddress> use(const std::shared_ptr<Module> &definer, const ElfSymbol &symbol);

  ModuleList &list_;
  /// Modules are opened in the order of their libraries' constructors.
  const uint64_t rank_;
  const ImageOptions options_;
  /// The executable or library that the image belongs to; null if there is none.
  const link_map *const library_;
  /// A view of the file, which may outlast its descriptor.
  llvm::sys::fs::mapped_file_region bytes_;
  ElfFile elf_;
  SharedObject object_;
  bool usesOpenMp_ = false;

  /// Not 0 from the time when the loader has relocated the image.
  std::atomic<uintptr_t> base_{0};
  std::atomic<bool> usesOtherModules_{false};
  Mutex mutex_;
  void *handle_ FERRY_GUARDED_BY(mutex_) = nullptr;
  const link_map *loaded_ FERRY_GUARDED_BY(mutex_) = nullptr;
  std::optional<Failure> failure_ FERRY_GUARDED_BY(mutex_);
  /// Stays open unless descriptors are scarce, since debuggers and sanitizers read the image by its
  /// descriptor. If that number had gone to a pipe, they would wait there for good.
  std::shared_ptr<File> file_ FERRY_GUARDED_BY(mutex_);
  std::vector<Inheritance> inherited_ FERRY_GUARDED_BY(mutex_);
  /// Not bound yet, or bound to the host's symbol until its library brings an image.
  std::vector<Link> openLinks_ FERRY_GUARDED_BY(mutex_);
  /// The modules that this one is bound to, which must outlive it.
  Modules providers_ FERRY_GUARDED_BY(mutex_);
  /// The image's symbols, by where the library's file has those of the same names.
  std::optional<llvm::DenseMap<uint64_t, ElfSymbol>> byHostOffset_ FERRY_GUARDED_BY(mutex_);
};

/// The modules of one device.
class ModuleList {
public:
  explicit ModuleList(uint32_t deviceIndex) : deviceIndex_(deviceIndex) {}

  Expected<std::shared_ptr<Module>> open(llvm::StringRef bytes, const ImageOptions &options);
  /// The module of a library, or null.
  std::shared_ptr<Module> find(const link_map *library);
  void forget(Module &module);

  /// Notes that `user` needs the image of `library`, or if that is null, of one that is not known.
  void await(const link_map *library, std::weak_ptr<Module> user);
  std::vector<std::weak_ptr<Module>> takeWaiting(const link_map *library);

  uint32_t deviceIndex() const { return deviceIndex_; }

private:
  const uint32_t deviceIndex_;
  std::atomic<uint64_t> opened_{0};
  Mutex mutex_;
  llvm::DenseMap<const link_map *, std::weak_ptr<Module>> byLibrary_ FERRY_GUARDED_BY(mutex_);
  llvm::DenseMap<const link_map *, std::vector<std::weak_ptr<Module>>> waiting_
      FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry::host

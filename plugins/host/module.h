// One device's copy of a shared object, loaded by the dynamic loader from a file in memory.
//
// The copy's dynamic symbol table is edited first, so that the loader itself binds the image as a
// device needs, before any constructor runs: its own symbols to itself, the OpenMP routines to
// Ferry's (imports.h), and what another library declares for the device to that library's module.
// Thread-safe. No lock is held while the loader is called.
#pragma once

#include "plugins/common/elf_file.h"
#include "plugins/common/image.h"
#include "plugins/host/shared_object.h"
#include "support/lock.h"

#include "llvm/Support/FileSystem.h"

#include <memory>

namespace ferry::host {

class ModuleList;

class Module {
public:
  Module(ModuleList &list, const void *origin, const ImageOptions &options)
      : list_(list), origin_(origin), options_(options) {}
  ~Module();

  /// Copies and checks the image. Call it once, before the module is shared.
  Error read(llvm::StringRef bytes);
  /// As Image::load.
  Error load();

  const ElfFile &elf() const { return elf_; }
  /// Fails unless the module is loaded.
  Expected<DeviceAddress> addressOf(const ElfSymbol &symbol) const;
  /// Lets the runtime copy to a constant, as it can on a GPU.
  Error makeWritable(const ElfSymbol &symbol) const;

private:
  class File;
  using Modules = std::vector<std::shared_ptr<Module>>;

  Error parse(llvm::StringRef bytes);
  Expected<std::shared_ptr<File>> boundFile();
  Expected<DeviceAddress> resolveImport(llvm::StringRef name, const Modules &earlier,
                                        Modules &providers) const;
  bool provides(llvm::StringRef name) const;

  ModuleList &list_;
  /// Where the bytes came from: for an OpenMP image, a place in the library that it belongs to.
  const void *const origin_;
  const ImageOptions options_;
  /// A view of the file, which may outlast its descriptor.
  llvm::sys::fs::mapped_file_region bytes_;
  ElfFile elf_;
  SharedObject object_;

  std::atomic<uintptr_t> base_{0};
  Mutex mutex_;
  void *handle_ FERRY_GUARDED_BY(mutex_) = nullptr;
  /// Stays open unless descriptors are scarce, since debuggers and sanitizers read the image by its
  /// descriptor. If that number had gone to a pipe, they would wait there for good.
  std::shared_ptr<File> file_ FERRY_GUARDED_BY(mutex_);
  bool isBound_ FERRY_GUARDED_BY(mutex_) = false;
  /// The modules that this one is bound to, which must outlive it.
  Modules providers_ FERRY_GUARDED_BY(mutex_);
};

/// The modules of one device, in the order in which they were opened.
class ModuleList {
public:
  explicit ModuleList(uint32_t deviceIndex) : deviceIndex_(deviceIndex) {}

  Expected<std::shared_ptr<Module>> open(llvm::StringRef bytes, const ImageOptions &options);
  /// A library registers after those that it needs, so these are all that `module` can bind to.
  std::vector<std::shared_ptr<Module>> openedBefore(const Module &module);
  uint32_t deviceIndex() const { return deviceIndex_; }

private:
  const uint32_t deviceIndex_;
  Mutex mutex_;
  std::vector<std::weak_ptr<Module>> modules_ FERRY_GUARDED_BY(mutex_);
};

} // namespace ferry::host

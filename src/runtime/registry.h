// The registered libraries, and their images on each device. Thread-safe.
//
// A device gets its images at its first use after a registration. Its lock comes first in the lock
// order. It is never held while the dynamic loader is called, as libraries register from inside it,
// nor while listeners are, as a tool may use OpenMP. A device's driver is, to install an image
// once.
#pragma once

#include "runtime/installed_image.h"

#include "llvm/ADT/DenseMap.h"

#include <map>

namespace ferry {

class Registry {
public:
  static Registry &instance();

  /// Changes whenever a library comes or goes.
  static uint64_t version() { return version_.load(std::memory_order_acquire); }

  void add(Library library);
  /// `module` is the memory of the library, whose strings mappings may still point to.
  void remove(const void *key, HostRange module);

  /// Starts the device if need be, and gives it every library.
  Error bringUpToDate(OffloadDevice &device, int32_t deviceCount);

  /// Null if no library has the region. The device must be up to date.
  Expected<Kernel *> findKernel(const void *region, const OffloadDevice &device);
  /// The library's own, of an image that is installed.
  llvm::StringRef bytesOf(const Image &image);

  /// Runs `visit`, under the lock, on each library that has come since that version.
  void forEachLibrary(llvm::function_ref<void(const Library &)> visit, uint64_t since = 0);

  void lockForFork() FERRY_ACQUIRE(mutex_) { mutex_.lock(); }
  void unlockAfterFork() FERRY_RELEASE(mutex_) { mutex_.unlock(); }

private:
  /// What one device has of one library.
  struct Placement {
    /// Shared with the threads that are loading it, which may outlast the library.
    std::shared_ptr<Image> opened;
    llvm::StringRef bytes;
    /// Set before the image is loaded.
    std::optional<InstalledImage::Inheritance> inheritance;
    std::optional<InstalledImage> installed;
  };
  struct Record {
    Library library;
    uint64_t version; ///< When it registered.
    std::map<int32_t, Placement> byDevice;
  };
  struct Region {
    Record *record;
    const char *name;
  };

  std::unique_ptr<Record> unlist(const void *key, HostRange module);
  /// Installs what is loaded, and returns the next image to load, or null when all is done.
  Expected<std::shared_ptr<Image>> advance(OffloadDevice &device, int32_t deviceCount,
                                           const Image *loaded);
  llvm::ArrayRef<std::unique_ptr<Record>> recordsFrom(uint64_t first) const FERRY_REQUIRES(mutex_);
  static Error open(const Library &library, Placement &placement, OffloadDevice &device,
                    int32_t deviceCount);
  static Error explainMissingImage(const Library &library, const OffloadDevice &device);

  static inline constinit std::atomic<uint64_t> version_{1};

  DriverMutex mutex_;
  News news_; ///< Added to under the lock.
  std::vector<std::unique_ptr<Record>> records_ FERRY_GUARDED_BY(mutex_);
  std::map<uintptr_t, uint64_t> versionByKey_ FERRY_GUARDED_BY(mutex_);
  /// By number, as the hash for pointers gives consecutive bytes the same place.
  llvm::DenseMap<uintptr_t, Region> regions_ FERRY_GUARDED_BY(mutex_);
  std::vector<OffloadDevice *> devicesInUse_ FERRY_GUARDED_BY(mutex_);
  bool requiresSharedMemory_ FERRY_GUARDED_BY(mutex_) = false;
};

} // namespace ferry

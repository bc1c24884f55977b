#include "runtime/registry.h"

#include "activity/stream.h"
#include "plugins/common/jit/jit_image.h"
#include "runtime/device_choice.h"
#include "runtime/plugins.h"
#include "runtime/tuning.h"
#include "support/immortal.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry {

Registry &Registry::instance() { return immortal<Registry>(); }

void Registry::add(Library library) {
  FERRY_DEBUG("registering library {0}: {1} images, {2} symbols", library.key,
              library.images.size(), library.symbols.size());
  for (Plugin *plugin : allPlugins())
    if (library.hasImageOf(plugin->kind()))
      plugin->prepare();
  Locked locked(mutex_);
  if (!versionByKey_.try_emplace(HostAddress(library.key).value(), version()).second)
    return;
  Record &record = *records_.emplace_back(new Record{std::move(library), version(), {}});
  auto kernels = llvm::make_filter_range(record.library.symbols, [](const LibrarySymbol &symbol) {
    return symbol.kind == LibrarySymbol::Kind::Kernel;
  });
  regions_.reserve(regions_.size() + llvm::range_size(kernels));
  for (const LibrarySymbol &kernel : kernels) {
    // A template's region may be in several libraries. The one that the loader chose outlives them.
    Region &region = regions_[kernel.address.value()];
    if (!region.record || record.library.memory.contains(kernel.address))
      region = {&record, kernel.name};
  }
  requiresSharedMemory_ |= record.library.requiresSharedMemory;
  version_.fetch_add(1, std::memory_order_release);
}

void Registry::remove(const void *key, HostRange module) {
  std::unique_ptr<Record> record = unlist(key, module); // Destroying it unloads its images.
  news_.tell(mutex_);
}

std::unique_ptr<Registry::Record> Registry::unlist(const void *key, HostRange module) {
  Locked locked(mutex_);
  auto known = versionByKey_.extract(HostAddress(key).value());
  if (!known)
    return nullptr;
  auto found = records_.end() - std::ssize(recordsFrom(known.mapped()));
  FERRY_DEBUG("unregistering library {0}", key);
  std::unique_ptr<Record> record = std::move(*found);
  records_.erase(found);
  version_.fetch_add(1, std::memory_order_release);

  for (const LibrarySymbol &symbol : record->library.symbols)
    if (auto region = regions_.find(symbol.address.value());
        region != regions_.end() && region->second.record == record.get())
      regions_.erase(region);
  for (auto &[number, placement] : record->byDevice) {
    if (!placement.installed)
      continue;
    placement.installed->uninstall();
    news_.add(&Listener::imageUnloading, ImageEvent{number, placement.bytes, key});
  }
  for (OffloadDevice *device : devicesInUse_)
    if (!device->isLostToFork)
      device->table.forgetStrings(module);
  news_.add(&Listener::libraryUnloading, module);
  return record;
}

Error Registry::bringUpToDate(OffloadDevice &device, int32_t deviceCount) {
  // This fails for a GPU in a forked child, before its table is touched.
  FERRY_TRY(device.driver.start());
  std::call_once(device.isAnnounced,
                 [&] { activity::emit(&Listener::deviceStarted, device.number, device.driver); });
  for (std::shared_ptr<Image> loaded;;) {
    uint64_t reached = version();
    FERRY_TRY_ASSIGN(loaded, advance(device, deviceCount, loaded.get()));
    news_.tell(mutex_);
    if (!loaded) {
      // Only now may other threads use the device without coming here.
      Locked locked(mutex_);
      device.version = std::max(device.version.load(), reached);
      return Error::success();
    }
    FERRY_TRY(loaded->load());
  }
}

Expected<std::shared_ptr<Image>> Registry::advance(OffloadDevice &device, int32_t deviceCount,
                                                   const Image *loaded) {
  Locked locked(mutex_);
  const DeviceProperties &properties = device.driver.properties();
  if (requiresSharedMemory_ && !admitsSharedMemory(properties))
    return makeError(ErrorCode::Unsupported,
                     "the program requires unified_shared_memory, which device {0} ({1}) lacks",
                     device.number, properties.name);
  if (!device.isStarted.exchange(true))
    devicesInUse_.push_back(&device);
  if (requiresSharedMemory_ || properties.prefersZeroCopy) {
    device.table.shareHostMemory();
    news_.add(&Listener::hostMemoryShared, device.number);
  }

  // All are opened before any is loaded, as an image may refer to that of a later library.
  for (const std::unique_ptr<Record> &record : recordsFrom(device.firstUnopened)) {
    FERRY_TRY(open(record->library, record->byDevice[device.number], device, deviceCount));
    device.firstUnopened = record->version + 1;
  }
  for (const std::unique_ptr<Record> &record : recordsFrom(device.firstUninstalled)) {
    device.firstUninstalled = record->version;
    const Library &library = record->library;
    Placement &placement = record->byDevice[device.number];
    if (!placement.opened || placement.installed)
      continue;
    if (!placement.inheritance) {
      FERRY_TRY_ASSIGN(placement.inheritance,
                       InstalledImage::prepare(library, *placement.opened, device));
    }
    if (placement.opened.get() != loaded)
      return placement.opened;
    FERRY_TRY_ASSIGN(placement.installed, InstalledImage::install(library, placement.opened, device,
                                                                  *placement.inheritance, news_));
    placement.inheritance.reset();
    news_.add(&Listener::imageLoaded, ImageEvent{device.number, placement.bytes, library.key});
  }
  return nullptr;
}

llvm::ArrayRef<std::unique_ptr<Registry::Record>> Registry::recordsFrom(uint64_t first) const {
  auto from = llvm::partition_point(records_, [&](auto &each) { return each->version < first; });
  return llvm::ArrayRef(records_).drop_front(from - records_.begin());
}

Error Registry::open(const Library &library, Placement &placement, OffloadDevice &device,
                     int32_t deviceCount) {
  // Machine code is preferred to bitcode, which has to be compiled first.
  for (bool isBitcode : {false, true})
    for (const ImageTarget &image : library.images) {
      if (image.isBitcode != isBitcode || llvm::errorToBool(checkImageOn(device.driver, image)))
        continue;
      FERRY_DEBUG("device {0} takes the {1} image of library {2}", device.number,
                  image.architecture, library.key);
      FERRY_TRY_ASSIGN(placement.opened, openImageOn(device.driver, image,
                                                     {device.number, deviceCount, library.key}));
      placement.bytes = image.bytes;
      return Error::success();
    }
  return Error::success();
}

Expected<Kernel *> Registry::findKernel(const void *region, const OffloadDevice &device) {
  Locked locked(mutex_);
  uintptr_t key = HostAddress(region).value();
  // DenseMap reserves the two highest values.
  auto found = key < SIZE_MAX / 2 ? regions_.find(key) : regions_.end();
  if (found == regions_.end())
    return nullptr;
  Record &record = *found->second.record;
  Placement &placement = record.byDevice[device.number];
  if (!placement.installed)
    return explainMissingImage(record.library, device);
  Image &image = placement.installed->image();
  FERRY_TRY_ASSIGN(Kernel * kernel, image.findKernel(found->second.name));
  if (!kernel->image) {
    kernel->image = &image;
    kernel->tuned = findTuning(device.driver.properties().kind, kernel->name());
  }
  return kernel;
}

llvm::StringRef Registry::bytesOf(const Image &image) {
  Locked locked(mutex_);
  for (const std::unique_ptr<Record> &record : records_)
    for (const auto &[number, placement] : record->byDevice)
      if (placement.installed && &placement.installed->image() == &image)
        return placement.bytes;
  return {};
}

Error Registry::explainMissingImage(const Library &library, const OffloadDevice &device) {
  const DeviceProperties &properties = device.driver.properties();
  Failure failure{ErrorCode::InvalidImage,
                  format("the region has no image for device {0} ({1}, {2})", device.number,
                         properties.name, properties.architecture),
                  {}};
  for (const ImageTarget &image : library.images)
    if (Error mismatch = checkImageOn(device.driver, image))
      failure.notes.push_back(format("its {0} image does not fit: {1}", image.architecture,
                                     takeFailure(std::move(mismatch)).message));
  failure.notes.emplace_back("build its library for this device too, or choose another device");
  return makeError(std::move(failure));
}

void Registry::forEachLibrary(llvm::function_ref<void(const Library &)> visit, uint64_t since) {
  Locked locked(mutex_);
  for (const std::unique_ptr<Record> &record : recordsFrom(since))
    visit(record->library);
}

} // namespace ferry

// One library's image on one device: its globals in the table, and its indirect functions.
// The registry's lock guards it.
#pragma once

#include "runtime/library.h"
#include "runtime/offload_device.h"

namespace ferry {

class InstalledImage {
public:
  /// `image` is loaded. After a failure nothing of it is left in the table.
  static Expected<InstalledImage> install(const Library &library, std::shared_ptr<Image> image,
                                          OffloadDevice &device);

  Image &image() const { return *image_; }

  /// Takes the globals out of the table. The image lives until this object is destroyed.
  void uninstall();

private:
  InstalledImage(std::shared_ptr<Image> image, OffloadDevice &device)
      : image_(std::move(image)), device_(&device) {}

  Error addSymbols(const Library &library);
  Error addSymbol(const LibrarySymbol &symbol, std::vector<IndirectFunction> &indirect);
  Error addGlobal(HostRange range, DeviceAddress address, const char *name);
  Expected<DeviceAddress> readPointer(DeviceAddress cell);
  Expected<Queue *> queue();

  std::shared_ptr<Image> image_;
  OffloadDevice *device_;
  std::vector<HostAddress> globals_;
  std::unique_ptr<Queue> queue_; ///< Only while installing, and only if something is copied.
};

} // namespace ferry

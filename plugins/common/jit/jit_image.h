// The way to put an image on a device. LLVM bitcode (-fopenmp-target-jit) is compiled for the
// device when it is loaded; any other image goes straight to the plugin, which never sees bitcode.
// Thread-safe.
#pragma once

#include "plugins/common/device.h"

namespace ferry {

/// Device::checkImage, also for bitcode. It looks for no tool.
Error checkImageOn(const Device &device, const ImageTarget &image);

/// Device::openImage, also for bitcode, which Image::load then compiles.
Expected<std::unique_ptr<Image>> openImageOn(Device &device, const ImageTarget &image,
                                             const ImageOptions &options);

} // namespace ferry

// Tries a device for `ferry doctor`: copies, a kernel and a reduction, each with its result
// checked.
#pragma once

#include "plugins/common/device.h"

namespace ferry::tool {

struct TrialFigures {
  /// Nothing if no image in the folder fits the device, and only copies were tried.
  std::optional<double> launchSeconds;
  double uploadBytesPerSecond = 0;
  double downloadBytesPerSecond = 0;
};

/// `images` is a folder of images of doctor_kernels.c.
Expected<TrialFigures> tryDevice(Device &device, const std::string &images);

} // namespace ferry::tool

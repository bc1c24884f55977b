// What the driver says of a device before it has a context, and which images such a device runs.
#pragma once

#include "plugins/common/gpu/gpu_device.h"
#include "plugins/cuda/driver.h"

namespace ferry::cuda {

struct CudaLimits {
  uint32_t capability = 0; ///< 90 for sm_90.
  /// The shared memory that a kernel may use without asking for more.
  uint32_t defaultGroupMemory = 0;
  size_t maxPitch = 0;
};

struct DeviceDescription {
  DeviceHandle handle = 0;
  DeviceProperties properties;
  GpuTraits traits;
  CudaLimits limits;
};

Expected<DeviceDescription> describeDevice(const Driver &driver, int ordinal);

/// Succeeds if a device of this compute capability can run the image.
Error checkArchitecture(const ImageTarget &image, uint32_t capability);

} // namespace ferry::cuda

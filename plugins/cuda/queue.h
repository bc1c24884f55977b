// A CUDA stream. It is non-blocking, so it is not ordered with the program's default stream.
#pragma once

#include "plugins/common/gpu/gpu_queue.h"
#include "plugins/cuda/device.h"

namespace ferry::cuda {

class CudaQueue final : public GpuQueue {
public:
  CudaQueue(CudaDevice &device, Stream stream)
      : GpuQueue(device), device_(device), stream_(stream) {}
  ~CudaQueue() override;

  Error copy(DeviceAddress to, Device &source, DeviceAddress from, size_t size) override;
  Error uploadRows(DeviceAddress to, HostAddress from, const Rows &rows) override;
  Error downloadRows(HostAddress to, DeviceAddress from, const Rows &rows) override;
  Error copyRows(DeviceAddress to, Device &source, DeviceAddress from, const Rows &rows) override;
  Error fill(DeviceRange range, llvm::ArrayRef<std::byte> pattern) override;
  Error prefetch(DeviceRange range, Migration way) override;
  Error record(Event &event) override;
  Error waitFor(Event &event) override;
  Error callHost(llvm::unique_function<void()> callback) override;
  void *nativeHandle() override;

private:
  Error submitUpload(DeviceAddress to, HostSide from, size_t size) override;
  Error submitDownload(HostSide to, DeviceAddress from, size_t size) override;
  Error submitLaunch(GpuKernel &kernel, const Dispatch &dispatch) override;
  Expected<bool> queryDriver() override;
  Error blockInDriver() override;

  /// Passes on the outcome of a call that added work.
  Error submitted(Error outcome);
  /// False if the driver cannot do it in one call.
  Expected<bool> copyRectangle(Copy2d::Side to, Copy2d::Side from, const Rows &rows);
  Error sleepUntilComplete();

  CudaDevice &device_;
  const Stream stream_;
};

} // namespace ferry::cuda

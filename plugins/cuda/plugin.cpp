#include "plugins/cuda/plugin.h"

#include "plugins/cuda/device.h"
#include "support/immortal.h"
#include "support/message.h"

namespace ferry::cuda {
namespace {

/// What one look for devices found.
struct Machine {
  Driver driver;
  Registrations registrations;
  std::vector<std::unique_ptr<CudaDevice>> owned;
  std::vector<Device *> devices;
  std::string whyNoDevices;

  Error discover();
};

Error Machine::discover() {
  FERRY_TRY_ASSIGN(driver, Driver::load());
  Result result = driver.cuInit(0);
  if (result == kStubLibrary)
    return makeError(ErrorCode::NotFound, "libcuda.so.1 is the CUDA toolkit's stub, not a driver");
  int count = 0;
  if (result == kSuccess)
    result = driver.cuDeviceGetCount(&count);
  if (result != kSuccess && result != kNoDevice)
    return driver.failure("starting the CUDA driver", result);
  if (count == 0)
    return makeError(ErrorCode::NotFound,
                     "the CUDA driver sees no GPU; CUDA_VISIBLE_DEVICES may hide them");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    FERRY_TRY_ASSIGN(DeviceDescription description, describeDevice(driver, ordinal));
    owned.push_back(std::make_unique<CudaDevice>(driver, registrations, std::move(description)));
  }
  for (const std::unique_ptr<CudaDevice> &device : owned)
    devices.push_back(device.get());
  return Error::success();
}

class CudaPlugin final : public Plugin {
public:
  DeviceKind kind() const override { return DeviceKind::Cuda; }
  /// A driver that cannot be opened is reported when the devices are wanted.
  void prepare() override { llvm::consumeError(Driver::open().takeError()); }
  llvm::ArrayRef<Device *> devices() override { return machine().devices; }
  std::string whyNoDevices() override { return machine().whyNoDevices; }

private:
  /// Looking needs the dynamic loader, so no thread may wait for another here. Each that comes
  /// early looks for itself, which changes nothing in the driver, and the first result is kept.
  const Machine &machine() {
    Machine *known = machine_.load(std::memory_order_acquire);
    if (known)
      return *known;
    auto found = std::make_unique<Machine>();
    if (Error error = found->discover())
      found->whyNoDevices = takeFailure(std::move(error)).message;
    if (!machine_.compare_exchange_strong(known, found.get()))
      return *known;
    GpuDevice::enlist(found->devices);
    FERRY_DEBUG("CUDA devices: {0}", found->devices.empty()
                                         ? found->whyNoDevices
                                         : std::to_string(found->devices.size()));
    return *found.release();
  }

  std::atomic<Machine *> machine_{nullptr};
};

} // namespace

Plugin &plugin() { return immortal<CudaPlugin>(); }

} // namespace ferry::cuda

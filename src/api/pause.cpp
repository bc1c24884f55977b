#include "api/pause.h"

#include "api/export.h"
#include "runtime/device_list.h"
#include "runtime/operation.h"
#include "support/host_pause.h"

extern "C" int omp_pause_resource(int kind, int deviceNumber);

namespace ferry {
namespace {

/// Every device's caches hold some of the host's memory.
void emptyEveryCache(PauseKind) {
  Device::emptyAllCaches(DeviceKind::Cuda);
  Device::emptyAllCaches(DeviceKind::Amdgpu);
  Operation::Scope operation;
  Operation::ForkGuard guard(*operation, true);
  Device::emptyAllCaches(DeviceKind::Host);
}

void emptyCachesOf(OffloadDevice &device) {
  Operation::Scope operation;
  Operation::ForkGuard guard(*operation, device);
  if (!device.driver.isLost())
    device.driver.emptyCaches();
}

} // namespace

void watchForPause() { beforeHostPause(emptyEveryCache); }

} // namespace ferry

/// libomp looks this up by name. It returns 0 for success.
FERRY_EXPORT int tgt_pause_resource(int kind, int deviceNumber) {
  using namespace ferry;
  constexpr int kAllDevices = -11; // libomp's KMP_DEVICE_ALL.
  // The other kinds resume libomp's threads, or stop its tool.
  bool releases =
      kind == std::to_underlying(PauseKind::Soft) || kind == std::to_underlying(PauseKind::Hard);
  if (deviceNumber == kAllDevices) {
    if (releases)
      emptyEveryCache(static_cast<PauseKind>(kind));
    return 0;
  }
  if (deviceNumber == kHostDevice) // libomp does not know the host as omp_initial_device.
    return omp_pause_resource(kind, DeviceList::count());
  std::optional<OffloadDevice *> device = llvm::expectedToOptional(DeviceList::peek(deviceNumber));
  if (!device || !*device || !releases)
    return 1;
  emptyCachesOf(**device);
  return 0;
}

// omp_pause_resource and omp_pause_resource_all, which are libomp's. Either kind of pause empties
// the memory caches. Mapped data stays valid, which OpenMP allows for a hard pause too.
#include "api/export.h"
#include "platform/host_pause.h"
#include "platform/libomp.h"
#include "runtime/caller.h"
#include "runtime/device_list.h"
#include "runtime/process.h"

/// libomp looks this up by name. It returns 0 for success.
FERRY_EXPORT int tgt_pause_resource(int kind, int deviceNumber) {
  using namespace ferry;
  constexpr int kAllDevices = -11; // libomp's KMP_DEVICE_ALL.
  if (deviceNumber == kAllDevices) {
    if (releasesResources(kind))
      emptyEveryCache();
    return 0;
  }
  if (deviceNumber == kHostDevice) // libomp does not know the host as omp_initial_device.
    return llvm::errorToBool(libomp::bind()) ? 1 : libomp::pause(kind, DeviceList::count());
  std::optional<OffloadDevice *> device = llvm::expectedToOptional(DeviceList::peek(deviceNumber));
  if (!device || !*device || !releasesResources(kind))
    return 1;
  Caller::Scope caller;
  Caller::ForkGuard guard(*caller, **device);
  if (Device &driver = (*device)->driver; !driver.isLost())
    driver.emptyCaches();
  return 0;
}

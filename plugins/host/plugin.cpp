#include "plugins/host/plugin.h"

#include "plugins/host/device.h"
#include "support/immortal.h"

namespace ferry::host {
namespace {

class HostPlugin final : public Plugin {
public:
  HostPlugin() {
    for (uint32_t index = 0; index < kDeviceCount; ++index)
      devices_[index] = new HostDevice(index);
  }

  DeviceKind kind() const override { return DeviceKind::Host; }
  llvm::ArrayRef<Device *> devices() override { return devices_; }

private:
  std::array<Device *, kDeviceCount> devices_{};
};

} // namespace

Plugin &plugin() { return immortal<HostPlugin>(); }

} // namespace ferry::host

// One kind of device. Plugins are linked in, and open their drivers only when asked for devices.
// They know nothing of map types or of each other. All methods are thread-safe.
#pragma once

#include "plugins/common/device.h"

namespace ferry {

class Plugin {
public:
  virtual ~Plugin() = default;

  virtual DeviceKind kind() const = 0;

  /// Says that a library with an image of this kind is being registered. A driver that is loaded
  /// now outlasts the exit handlers and static objects that the program makes later. It is not
  /// initialised yet, so the program can still fork. May use the dynamic loader.
  virtual void prepare() {}

  /// Finds the devices on the first call, and starts none of them. A machine without the driver
  /// or the hardware has none. They live as long as the process. The first call may use the
  /// dynamic loader, so callers hold no lock.
  virtual llvm::ArrayRef<Device *> devices() = 0;

  /// Why devices() is empty, for people: "libcuda.so.1 was not found".
  virtual std::string whyNoDevices() { return {}; }
};

} // namespace ferry

// The CPU plugin: four synchronous devices that run shared objects in this process, each with its
// own memory and its own copy of every image. See docs/cpu-devices.md.
#pragma once

#include "plugins/common/plugin.h"

namespace ferry::host {

inline constexpr uint32_t kDeviceCount = 4;

Plugin &plugin();

} // namespace ferry::host

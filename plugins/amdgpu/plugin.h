// AMD GPUs, through ROCm's HSA runtime.
#pragma once

#include "plugins/common/plugin.h"

namespace ferry::amdgpu {

Plugin &plugin();

} // namespace ferry::amdgpu

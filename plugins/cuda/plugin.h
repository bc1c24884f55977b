// NVIDIA GPUs, through the CUDA Driver API.
#pragma once

#include "plugins/common/plugin.h"

namespace ferry::cuda {

Plugin &plugin();

} // namespace ferry::cuda

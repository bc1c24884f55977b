// What the HSA runtime says of the machine's GPUs. Asking starts nothing on them.
#pragma once

#include "plugins/amdgpu/driver.h"
#include "plugins/common/gpu/gpu_device.h"

namespace ferry::amdgpu {

/// A memory pool, and the GPUs that may be given access to it.
struct Pool {
  hsa_amd_memory_pool_t handle{};
  std::vector<hsa_agent_t> users;
};

struct Agent {
  hsa_agent_t gpu{};
  hsa_agent_t cpu{}; ///< The nearest one that has memory.
  Pool devicePool;
  Pool hostPool; ///< Coherent while kernels run.
  Pool argumentPool;

  /// The target ids that it runs: its own, then the generic ones.
  std::vector<std::string> targets;
  uint32_t queueSize = 0;
  uint32_t wavesPerComputeUnit = 0;
  uint64_t systemTicksPerSecond = 0;
  DeviceProperties properties;
  GpuTraits traits;
};

/// The GPUs that can run kernels, in the runtime's order.
Expected<std::vector<Agent>> findAgents();

/// How much of the GPU's memory nobody has allocated, if the runtime can tell.
std::optional<uint64_t> freeMemoryOf(hsa_agent_t gpu);

} // namespace ferry::amdgpu

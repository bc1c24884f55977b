// Memory from the HSA runtime's pools, and the page locks of the process. Thread-safe.
#pragma once

#include "plugins/amdgpu/agent.h"

namespace ferry::amdgpu {

/// Whole pages that `gpu` can reach; so can the pool's other users, unless the system refuses.
Expected<DeviceAddress> allocateFromPool(const Pool &pool, hsa_agent_t gpu, size_t size);
Error freeToPool(DeviceAddress address);
/// As MemoryDriver::claim.
bool claimFromPool(const Pool &pool, hsa_agent_t gpu, DeviceRange range);

/// Whether `address` is in memory that the runtime has mapped for `gpu`.
bool isMappedFor(hsa_agent_t gpu, DeviceAddress address);
/// Empty if the runtime knows none.
DeviceRange allocationAround(hsa_agent_t gpu, DeviceAddress address);

/// Locks pages for all GPUs. The runtime unlocks by address alone and gives overlapping locks
/// aliases that need not agree, so devices that lock the same memory share one lock.
Expected<DeviceAddress> lockPages(HostRange range);
Error unlockPages(HostRange range);

/// The host memory around `address` that `gpu` can use, unless lockPages locked it: a device that
/// adopted that would lose it when the other let go.
Expected<std::optional<PinnedRange>> findPinnedFor(hsa_agent_t gpu, HostAddress address);

/// A MemoryDriver that can do nothing, for those that do one thing.
class PartialMemoryDriver : public MemoryDriver {
public:
  Expected<DeviceAddress> allocateRaw(MemoryKind, size_t) override { std::abort(); }
  Error freeRaw(MemoryKind, DeviceRange) override { std::abort(); }
  Expected<DeviceAddress> pinRaw(HostRange) override { std::abort(); }
  Error unpinRaw(HostRange) override { std::abort(); }
  Expected<std::optional<PinnedRange>> findPinnedRaw(HostAddress) override { return std::nullopt; }
};

} // namespace ferry::amdgpu

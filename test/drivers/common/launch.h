// A kernel launch: what is checked about it on either vendor, and how it runs.
// The caller holds the driver's lock.
#pragma once

#include "test/drivers/common/module.h"
#include "test/drivers/common/scheduler.h"

#include <array>

namespace ferry::fake {

struct Launch {
  Kernel *kernel;
  std::array<uint32_t, 3> blocks, threads;
  uint32_t dynamicSharedBytes;
  std::string arguments;       // As the kernel's parameters lay them out, with AMD's implicit ones.
  std::string packet;          // AMD's dispatch packet.
  size_t heapBytes = SIZE_MAX; // Of CUDA's malloc.

  uint64_t blockCount() const { return uint64_t(blocks[0]) * blocks[1] * blocks[2]; }
  uint64_t threadCount() const { return uint64_t(threads[0]) * threads[1] * threads[2]; }
};

// Makes `work`, whose place in the order is already set, run this launch.
void prepareLaunch(Launch launch, const WorkPtr &work);

// Lets the kernels of `device` reach the memory of `peer`.
void grantPeerAccess(int device, int peer);

} // namespace ferry::fake

// The memory behind a kernel's malloc.
//
// Giving memory back to a driver may wait for the device, and so for the very kernel that waits for
// its answer. Freed blocks are therefore kept for reuse until trim(). Each block is one of the
// driver's own, as the GPU libc relies on the alignment of its large requests. Not thread-safe.
#pragma once

#include "plugins/common/memory_driver.h"

#include <map>

namespace ferry {

class RpcHeap {
public:
  explicit RpcHeap(MemoryDriver &driver) : driver_(driver) {}
  ~RpcHeap();

  /// Null if the device is out of memory.
  DeviceAddress allocate(size_t size);
  void release(DeviceAddress address);

  /// Gives the freed blocks back. No kernel may be waiting for the server.
  void trim();

private:
  MemoryDriver &driver_;
  std::map<DeviceAddress, size_t> live_;
  std::multimap<size_t, DeviceAddress> freed_;
};

} // namespace ferry

#include "plugins/common/rpc/rpc_heap.h"

#include "support/message.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

namespace ferry {
namespace {

/// Eight sizes for each power of two, so that a kernel whose requests vary keeps few blocks.
size_t rpcBlockSize(size_t size) {
  constexpr size_t kSmallestStep = 256;
  return llvm::alignTo(size, std::max(std::bit_floor(size) / 8, kSmallestStep));
}

} // namespace

RpcHeap::~RpcHeap() {
  while (!live_.empty())
    release(live_.begin()->first);
  trim();
}

DeviceAddress RpcHeap::allocate(size_t size) {
  if (size == 0 || size > PTRDIFF_MAX)
    return {};
  size = rpcBlockSize(size);
  DeviceAddress address;
  if (auto kept = freed_.find(size); kept != freed_.end()) {
    address = freed_.extract(kept).mapped();
  } else if (auto fresh = llvm::expectedToOptional(driver_.allocateRaw(MemoryKind::Device, size))) {
    address = *fresh;
  } else if (auto larger = freed_.lower_bound(size); larger != freed_.end()) {
    std::tie(size, address) = *larger;
    freed_.erase(larger);
  } else {
    return {};
  }
  live_.emplace(address, size);
  return address;
}

void RpcHeap::release(DeviceAddress address) {
  if (auto block = live_.extract(address))
    freed_.emplace(block.mapped(), address);
  else if (address)
    warn(format("a kernel freed {0}, which malloc did not give or is already free", hex(address)));
}

void RpcHeap::trim() {
  // This fails only on a lost device, which its queues report.
  for (auto [size, address] : freed_)
    llvm::consumeError(driver_.freeRaw(MemoryKind::Device, DeviceRange::ofSize(address, size)));
  freed_.clear();
}

} // namespace ferry

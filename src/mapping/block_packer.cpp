#include "mapping/block_packer.h"

namespace ferry {

Error BlockPacker::allocateAlone(size_t size, size_t alignment, size_t phase,
                                 DeviceAddress &address, Block &block) {
  Expected<Allocation> allocation = allocator_.allocate(phase + size, alignment);
  if (!allocation) {
    pending_.clear();
    size_ = alignment_ = 0;
    return allocation.takeError();
  }
  address = allocation->address + phase;
  block = allocation->block;
  return Error::success();
}

Error BlockPacker::finish() {
  if (pending_.empty())
    return Error::success();
  Expected<Allocation> allocation =
      allocator_.allocate(std::exchange(size_, 0), std::exchange(alignment_, 0),
                          static_cast<uint32_t>(pending_.size()));
  if (allocation) [[likely]]
    for (const Pending &piece : pending_) {
      *piece.address = allocation->address + piece.offset;
      *piece.block = allocation->block;
    }
  pending_.clear();
  return allocation.takeError();
}

} // namespace ferry

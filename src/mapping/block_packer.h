// Finds device storage for what a construct creates. Small pieces share one block, so that they
// cost one allocation and travel in one copy; each is a user of that block.
#pragma once

#include "platform/cpu/cpu.h"
#include "plugins/common/allocator.h"

#include <bit>
#include <vector>

namespace ferry {

/// How far a device copy has to keep the alignment of host memory reached through `base`.
inline size_t alignmentToKeep(HostAddress base, HostAddress begin) {
  auto alignmentOf = [](HostAddress address) {
    return 1UZ << std::countr_zero(address.value() | kSmallPageSize);
  };
  return std::max(alignmentOf(base), alignmentOf(begin));
}

class BlockPacker {
public:
  explicit BlockPacker(Allocator &allocator)
      : allocator_(allocator), largestPacked_(allocator.pools() ? kLargestPacked : 0) {}

  /// Asks for a copy of `range` at an address congruent to it modulo `alignment`. The results are
  /// written by this call or a later one. After a failure, what was not written stays null.
  Error add(HostRange range, size_t alignment, DeviceAddress &address, Block &block) {
    size_t phase = range.begin.value() & (alignment - 1);
    alignment = std::max(alignment, range.size() < 1024 ? Allocator::kMinAlignment : kBusAlignment);
    if (range.size() > largestPacked_) [[unlikely]]
      return allocateAlone(range.size(), alignment, phase, address, block);
    if (size_ > kLargestPack) [[unlikely]]
      FERRY_TRY(finish());
    size_t offset = size_ + ((phase - size_) & (alignment - 1));
    pending_.emplace_back(offset, &address, &block);
    size_ = offset + range.size();
    alignment_ = std::max(alignment_, alignment);
    return Error::success();
  }

  Error finish();

private:
  /// A piece that outlives its neighbours holds the whole block, so blocks stay small.
  static constexpr size_t kLargestPacked = 32UZ << 10;
  static constexpr size_t kLargestPack = 192UZ << 10;
  /// What GPUs need to read an array in whole transactions.
  static constexpr size_t kBusAlignment = 256;

  struct Pending {
    size_t offset;
    DeviceAddress *address;
    Block *block;
  };

  [[gnu::noinline]] Error allocateAlone(size_t size, size_t alignment, size_t phase,
                                        DeviceAddress &address, Block &block);

  Allocator &allocator_;
  const size_t largestPacked_;
  size_t size_ = 0;
  size_t alignment_ = 0;
  std::vector<Pending> pending_;
};

/// Frees blocks, in one call for all the users of a block that come in a row.
class BlockReleaser {
public:
  explicit BlockReleaser(Allocator &allocator) : allocator_(allocator) {}
  ~BlockReleaser() { add({}); }

  void add(Block block) {
    if (block != block_) {
      if (block_)
        allocator_.release(block_, users_);
      block_ = block;
      users_ = 0;
    }
    ++users_;
  }

private:
  Allocator &allocator_;
  Block block_;
  uint32_t users_ = 0;
};

} // namespace ferry

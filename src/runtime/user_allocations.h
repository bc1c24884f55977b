// The blocks that the program holds by address alone, whichever API and device they came from, so
// that a free or a copy can be checked before it does any harm. Thread-safe; its locks are leaves.
#pragma once

#include "platform/cpu/cpu.h"
#include "plugins/common/device.h"
#include "support/immortal.h"

#include "absl/container/btree_map.h"
#include "llvm/ADT/DenseMap.h"

#include <bit>

namespace ferry {

/// Each frees only its own blocks.
enum class UserApi : uint8_t { OpenMp, Ol };

struct UserAllocation {
  DeviceRange range;
  Block block;
  Device *device = nullptr; ///< Null for the host's own memory.
  void *owner = nullptr;    ///< What stands for the device in `api`.
  MemoryKind kind = MemoryKind::Device;
  UserApi api = UserApi::OpenMp;

  explicit operator bool() const { return static_cast<bool>(range.begin); }
  /// Gives the memory back, once it is out of the registry.
  void release() const {
    if (device)
      device->releaseFromProgram(kind, block, range.size());
    else
      std::free(range.begin.pointer());
  }
};

/// OpenMP asks only for a block's start, so its blocks are hashed. The ol* API asks for any address
/// in one, so its blocks are sorted. A search that finds nothing gives a false allocation.
class UserAllocations {
public:
  UserAllocations() { sorted_.try_emplace(DeviceAddress()); }

  /// Makes the range and the block of `allocation`, and adds it. `leastAlignment` is a power of
  /// two.
  Error allocate(UserAllocation &allocation, size_t size, size_t leastAlignment = 1) {
    // What GPU drivers give, and kernels written for them count on. No smaller object can need it.
    constexpr size_t kDriverAlignment = 256;
    size_t alignment = std::clamp(std::bit_floor(size), Allocator::kMinAlignment, kDriverAlignment);
    // No allocator aligns to more than a page.
    alignment = std::max(alignment, std::min(leastAlignment, kSmallPageSize));
    const size_t padded =
        llvm::SaturatingAdd(size, leastAlignment - std::min(leastAlignment, alignment));
    Device *device = allocation.device;
    FERRY_TRY_ASSIGN(Allocation made,
                     device ? device->allocator(allocation.kind).allocate(padded, alignment)
                            : allocateOnHost(size));
    made.address = made.address + (-made.address.value() & (leastAlignment - 1));
    // Field by field: reading back as a whole what has just been written in words stalls.
    auto describe = [&, kind = allocation.kind, api = allocation.api,
                     owner = allocation.owner](UserAllocation &record) {
      record.range.begin = made.address;
      record.range.end = made.address + size;
      record.block.slab = made.block.slab;
      record.block.index = made.block.index;
      record.device = device;
      record.owner = owner;
      record.kind = kind;
      record.api = api;
    };
    describe(allocation);
    if (allocation.api == UserApi::Ol) {
      Locked locked(sortedLock_);
      describe(sorted_[made.address]);
    } else {
      Stripe &stripe = stripeOf(made.address);
      Locked locked(stripe.lock);
      describe(stripe.byStart[made.address.value()]);
    }
    return Error::success();
  }

  /// OpenMP's block at `address`, which is removed if `isToGo` says so.
  template <typename Test> UserAllocation findOfOpenMp(DeviceAddress address, Test isToGo) {
    if (address.value() % Allocator::kMinAlignment != 0) // Also DenseMap's two reserved keys.
      return {};
    Stripe &stripe = stripeOf(address);
    Locked locked(stripe.lock);
    auto found = stripe.byStart.find(address.value());
    if (found == stripe.byStart.end())
      return {};
    UserAllocation allocation = found->second;
    if (isToGo(allocation))
      stripe.byStart.erase(found);
    return allocation;
  }

  /// The same for the ol* block around `address`.
  template <typename Test>
  [[gnu::always_inline]] UserAllocation findOfOl(DeviceAddress address, Test isToGo) {
    Locked locked(sortedLock_);
    auto found = around(address);
    UserAllocation allocation = found->second;
    if (allocation && isToGo(allocation))
      sorted_.erase(found);
    return allocation;
  }
  [[gnu::always_inline]] UserAllocation findOfOl(DeviceAddress address) {
    return findOfOl(address, [](auto &) { return false; });
  }

  /// Both ends of a copy, for the price of one lock.
  [[gnu::always_inline]] std::array<UserAllocation, 2> findOfOl(DeviceAddress first,
                                                                DeviceAddress second) {
    Locked locked(sortedLock_);
    return {around(first)->second, around(second)->second};
  }

  /// In no order.
  std::vector<UserAllocation> list(UserApi api);

  void lockForFork();
  void unlockAfterFork();

private:
  struct AddressKey : llvm::DenseMapInfo<uintptr_t> {
    static unsigned getHashValue(uintptr_t address) {
      return static_cast<unsigned>((address * 0x9e3779b97f4a7c15) >> 32);
    }
  };
  struct alignas(kCacheLineSize) Stripe {
    SpinLock lock;
    llvm::DenseMap<uintptr_t, UserAllocation, AddressKey> byStart FERRY_GUARDED_BY(lock);
  };

  /// Neighbours come from one slab, and so mostly from one thread.
  Stripe &stripeOf(DeviceAddress address) {
    return stripes_[(address.value() >> 16) % stripes_.size()];
  }
  static Expected<Allocation> allocateOnHost(size_t size);

  using Sorted = absl::btree_map<DeviceAddress, UserAllocation, std::greater<>>;
  /// The empty block if there is none.
  Sorted::iterator around(DeviceAddress address) FERRY_REQUIRES(sortedLock_) {
    auto found = sorted_.lower_bound(address);
    return found->second.range.contains(address) ? found : std::prev(sorted_.end());
  }

  std::array<Stripe, 32> stripes_;
  SpinLock sortedLock_;
  /// By falling start, so that lower_bound finds the block around an address. The empty block at 0
  /// ends every search, and keeps the tree from making and freeing its root with each allocation.
  Sorted sorted_ FERRY_GUARDED_BY(sortedLock_);
};

inline UserAllocations &userAllocations() { return immortal<UserAllocations>(); }

} // namespace ferry

// The blocks of one device that the program holds by address alone, so that a free can be checked
// before it does any harm. Thread-safe; its locks are leaves.
#pragma once

#include "plugins/common/allocator.h"

#include "llvm/ADT/DenseMap.h"

#include <bit>

namespace ferry {

/// What GPU drivers give, and kernels written for them count on. No smaller object can need it.
inline size_t userAlignment(size_t size) {
  constexpr size_t kDriverAlignment = 256;
  return std::clamp(std::bit_floor(size), Allocator::kMinAlignment, kDriverAlignment);
}

struct UserAllocation {
  DeviceRange range;
  Block block;
  MemoryKind kind = MemoryKind::Device;
};

class UserAllocations {
public:
  void add(const UserAllocation &allocation) {
    Stripe &stripe = stripeOf(allocation.range.begin);
    Locked locked(stripe.lock);
    stripe.byAddress.insert_or_assign(allocation.range.begin.value(), allocation);
  }

  /// Removes the allocation that starts at `address`, if there is one.
  std::optional<UserAllocation> remove(DeviceAddress address) {
    if (address.value() % Allocator::kMinAlignment != 0) // Also DenseMap's two reserved keys.
      return std::nullopt;
    Stripe &stripe = stripeOf(address);
    Locked locked(stripe.lock);
    auto found = stripe.byAddress.find(address.value());
    if (found == stripe.byAddress.end())
      return std::nullopt;
    UserAllocation allocation = found->second;
    stripe.byAddress.erase(found);
    return allocation;
  }

  /// The size of the allocation that starts at `address`, or 0.
  size_t sizeAt(DeviceAddress address) {
    if (address.value() % Allocator::kMinAlignment != 0)
      return 0;
    Stripe &stripe = stripeOf(address);
    Locked locked(stripe.lock);
    return stripe.byAddress.lookup(address.value()).range.size();
  }

  /// All of them, in no order. For messages.
  std::vector<UserAllocation> list() const;

private:
  static constexpr size_t kStripeCount = 16;

  struct AddressKey : llvm::DenseMapInfo<uintptr_t> {
    static unsigned getHashValue(uintptr_t address) {
      return static_cast<unsigned>((address * 0x9e3779b97f4a7c15) >> 32);
    }
  };
  struct alignas(kCacheLineSize) Stripe {
    mutable SpinLock lock;
    llvm::DenseMap<uintptr_t, UserAllocation, AddressKey> byAddress FERRY_GUARDED_BY(lock);
  };

  /// Neighbours come from one slab, and so mostly from one thread.
  Stripe &stripeOf(DeviceAddress address) {
    return stripes_[(address.value() >> 16) % kStripeCount];
  }

  std::array<Stripe, kStripeCount> stripes_;
};

} // namespace ferry

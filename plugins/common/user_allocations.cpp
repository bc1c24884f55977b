#include "plugins/common/user_allocations.h"

namespace ferry {

std::vector<UserAllocation> UserAllocations::list() const {
  std::vector<UserAllocation> all;
  for (const Stripe &stripe : stripes_) {
    Locked locked(stripe.lock);
    for (const auto &[address, allocation] : stripe.byAddress)
      all.push_back(allocation);
  }
  return all;
}

} // namespace ferry

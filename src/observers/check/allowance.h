// Rations checks that cost more than the constructs that they look at. It counts work and reads no
// clock, so that a program gets the same checks in each run.
#pragma once

#include "llvm/ADT/DenseMap.h"

#include <bit>
#include <chrono>

namespace ferry::check {

/// As estimated for a typical machine.
using Cost = std::chrono::microseconds;

class Allowance {
public:
  explicit Allowance(Cost savings) : savings_(savings) {}

  /// A check is due while the savings last, and beyond them at a site's first two runs and at each
  /// fourfold count. Returns that count, or 0 if it is not due.
  uint64_t claim(const void *site, uint64_t subject, Cost cost) {
    constexpr Cost kMostDebt = std::chrono::seconds(10);
    const uint64_t count = ++counts_[{site, subject}];
    const bool isInTurn =
        count == 2 || (std::has_single_bit(count) && std::countr_zero(count) % 2 == 0);
    if (count != 1 && (isInTurn ? debt_ > kMostDebt : savings_ < cost))
      return 0;
    spend(cost);
    return count;
  }

  void spend(Cost cost) {
    const Cost paid = std::min(cost, savings_);
    savings_ -= paid;
    debt_ += cost - paid;
  }
  /// The program has done about this much work of its own.
  void earn(Cost work) {
    const Cost repaid = std::min(work, debt_);
    debt_ -= repaid;
    savings_ += work - repaid;
  }

private:
  llvm::DenseMap<std::pair<const void *, uint64_t>, uint64_t> counts_;
  Cost savings_;
  Cost debt_{};
};

} // namespace ferry::check

#include "observers/profile/profile.h"

namespace ferry::profile {

Costs &Costs::operator+=(const Costs &other) {
  launches += other.launches;
  toDevice += other.toDevice;
  fromDevice += other.fromDevice;
  onDevice += other.onDevice;
  allocations += other.allocations;
  teams = std::max(teams, other.teams);
  threads = std::max(threads, other.threads);
  return *this;
}

uint64_t Costs::copyNanoseconds() const {
  return llvm::SaturatingAdd(toDevice.nanoseconds, fromDevice.nanoseconds, onDevice.nanoseconds);
}

uint64_t Costs::nanoseconds() const {
  return llvm::SaturatingAdd(launches.nanoseconds, copyNanoseconds(), allocations.nanoseconds);
}

Line &Line::operator+=(const Line &other) {
  if (function.empty())
    function = other.function;
  costs += other.costs;
  for (const auto &[key, more] : other.waste) {
    Waste &sum = waste[key];
    sum.wasted += more.wasted;
    sum.proven = llvm::SaturatingAdd(sum.proven, more.proven);
    sum.outOf = llvm::SaturatingAdd(sum.outOf, more.outOf);
    sum.use = std::max(sum.use, more.use);
  }
  return *this;
}

Costs totalOf(const Lines &lines) {
  Costs total;
  for (const auto &[place, line] : lines)
    total += line.costs;
  return total;
}

} // namespace ferry::profile

#include "observers/check/watch.h"

#include "observers/check/code_places.h"
#include "observers/check/contents.h"
#include "observers/check/storage_checks.h"
#include "platform/cpu/cpu.h"
#include "platform/pages.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::check {
namespace {

// A loop must cross a whole page of a section before it can run off its end. Bytes that are stale
// or unwritten are mostly met at once.
constexpr uint32_t kEdgeBudget = 2100;
constexpr uint32_t kSuspectBudget = 48;
constexpr size_t kMostSuspectPages = 16;
constexpr size_t kMostAccessesPerLaunch = 8'000;

DeviceRange pageAt(DeviceAddress address) { return pagesOf(DeviceRange::ofSize(address, 1)); }

} // namespace

void Watch::start(const KernelSite &kernel, llvm::ArrayRef<Holding *> used) {
  Clock::time_point began = Clock::now();
  kernel_ = kernel;
  for (const Holding *holding : used)
    if (holding->isGuarded)
      addPagesOf(*holding);
  for (const auto &[page, budget] : budgetByPage_)
    setAccessible(pageAt(page), false);
  start_ = Clock::now();
  ledger_.allowance.spend(start_ - began);
}

void Watch::add(DeviceAddress address, uint32_t budget) {
  uint32_t &held = budgetByPage_[pageAt(address).begin];
  held = std::max(held, budget);
}

void Watch::addPagesOf(const Holding &holding) {
  DeviceRange range = holding.range;
  if (range.begin != pagesOf(range).begin)
    add(range.begin, pagesOf(range).size() == pageSize() ? kEdgeBudget : kSuspectBudget);
  if (range.end != pagesOf(range).end)
    add(range.end, kEdgeBudget);
  if (!holding.isFollowed)
    return;
  auto addSuspects = [&](auto findFrom) {
    DeviceAddress from = range.begin;
    for (size_t count = 0; count < kMostSuspectPages && from < range.end; ++count) {
      std::optional<DeviceAddress> suspect = findFrom(from);
      if (!suspect)
        break;
      add(*suspect, count == 0 && range.size() <= pageSize() ? kEdgeBudget : kSuspectBudget);
      from = pageAt(*suspect).end;
    }
  };
  addSuspects([&](DeviceAddress from) -> std::optional<DeviceAddress> {
    auto found = findUnwritten({from.pointer<std::byte>(), range.end - from}, from, 1);
    return found ? std::optional(from + *found) : std::nullopt;
  });
  addSuspects([&](DeviceAddress from) -> std::optional<DeviceAddress> {
    auto found =
        findHostChange(holding, {holding.host.begin + (from - range.begin), holding.host.end});
    return found ? std::optional(range.begin + *found) : std::nullopt;
  });
}

void Watch::stop() {
  for (const auto &[page, budget] : budgetByPage_)
    setAccessible(pageAt(page), true);
  budgetByPage_.clear();
  constexpr std::chrono::nanoseconds kMostPerAccess = std::chrono::microseconds(50);
  if (Clock::duration most = kMostPerAccess * std::exchange(accesses_, 0); most.count() != 0)
    ledger_.allowance.spend(std::min(most, Clock::now() - start_));
}

std::optional<FaultAction> Watch::onFault(const Fault &fault) {
  DeviceRange page = pageAt(fault.address);
  auto watched = budgetByPage_.find(page.begin);
  if (watched == budgetByPage_.end())
    return std::nullopt;
  setAccessible(page, true);
  const Holding *holding = ledger_.inventory.nearestLive(fault.address);
  if (judge(fault, *holding) || !cpu::kCanStep || --watched->second == 0 ||
      ++accesses_ > kMostAccessesPerLaunch) {
    budgetByPage_.erase(watched);
    return FaultAction::Retry;
  }
  stepping_.emplace_back(pthread_self(), page.begin);
  return FaultAction::Step;
}

void Watch::afterStep() {
  llvm::erase_if(stepping_, [&](const auto &step) {
    if (step.first != pthread_self())
      return false;
    if (budgetByPage_.contains(step.second))
      setAccessible(pageAt(step.second), false);
    return true;
  });
}

// Only the kernel's own instructions are judged: the C library reads past the ends of strings,
// and copying memory is not using it.
bool Watch::judge(const Fault &fault, const Holding &holding) {
  DeviceAddress address = fault.address;
  if (!holding.range.contains(address)) {
    if (!isKernelCode(fault.instruction))
      return false;
    reportOutside(kernel_, holding, address, fault.writes);
    return true;
  }
  if (!fault.reads || !holding.isFollowed)
    return false;

  std::string line = kernel_.site.key() + *holding.name;
  size_t offset = address - holding.range.begin;
  size_t size = std::min(sizeof(double), holding.range.end - address);
  Bytes bytes(address.pointer<std::byte>(), size);
  if (findUnwritten(bytes, address, 1) == size_t{0} && isKernelCode(fault.instruction)) {
    report(Finding::UnwrittenRead, line,
           format("{0} reads device memory that was never written: {1}", kernel_.describe(),
                  holding.describeRelative(address)),
           {holding.use == StorageEvent::Use::User
                ? "initialise it first, in a kernel or with omp_target_memcpy"
                : "map it with 'to' or 'tofrom' where it is first mapped, or send it "
                  "with 'target update to'"});
    return true;
  }
  if (findHostChange(holding, HostRange::ofSize(holding.host.begin + offset, size)) &&
      bytes == Bytes(holding.synced).slice(offset, size) && isKernelCode(fault.instruction)) {
    report(Finding::StaleDeviceCopy, line,
           format("{0} reads an old value: the host has changed {1} since it was sent",
                  kernel_.describe(), holding.describeRelative(address)),
           {"data that is present is not copied again; add 'target update to' after "
            "the change, or use 'map(always, to: ...)'"});
    return true;
  }
  return false;
}

} // namespace ferry::check

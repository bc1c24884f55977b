#include "observers/check/regions.h"

#include "observers/check/storage_checks.h"
#include "platform/cpu/cpu.h"

#include "llvm/ADT/SetVector.h"

#include <csignal>
#include <cstring>

namespace ferry::check {

const Region::Item *Region::itemIn(const Storage &storage) const {
  auto found = items.find(storage.range.begin.value());
  return found == items.end() ? nullptr : &found->second;
}

void Regions::noteEntering(const Construct &construct, const ItemEvent &event) {
  if (event.mapping.device)
    of(construct).items.try_emplace(event.mapping.device.value(),
                                    event.type.any(MapType::Implicit) ? HostRange() : event.range,
                                    !event.range.empty() && event.type.any(MapType::To));
  else if (event.action == ItemAction::Absent && event.range.empty() && event.base)
    of(construct).unmapped.emplace(event.base.value(), ledger_.inventory.nameOf(event.name));
}

void Regions::forgetOtherThreads() {
  std::erase_if(regions_,
                [](auto &each) { return each.second.thread != std::this_thread::get_id(); });
}

std::vector<Holding *> Regions::holdingsOf(const Construct &construct, const Launch &launch) {
  llvm::SetVector<Holding *, std::vector<Holding *>> used;
  auto add = [&](DeviceAddress address) {
    if (Holding *holding = ledger_.inventory.liveAt(address))
      used.insert(holding);
  };
  for (uintptr_t mapping : of(construct).items.keys())
    add(DeviceAddress(mapping));
  for (uint64_t word : launch.words)
    add(DeviceAddress(word));
  std::vector<Holding *> globals(ledger_.inventory.globals.begin(),
                                 ledger_.inventory.globals.end());
  sortByAge(globals);
  for (Holding *global : globals)
    if (global->deviceNumber == construct.device)
      used.insert(global);
  // And what their attached pointers lead to, as far as that stays cheap.
  constexpr size_t kMostFollowed = 256;
  size_t followed = 0;
  for (size_t next = 0; next < used.size(); ++next) {
    const Holding &holding = *used[next];
    for (auto each = holding.attachments.begin();
         each != holding.attachments.end() && followed < kMostFollowed; ++each, ++followed)
      if (DeviceAddress target; holding.memory->read(
              &target, DeviceRange::ofSize(holding.range.begin + each->first, sizeof target)))
        add(target);
  }
  return used.takeVector();
}

void Regions::reportCrash(const Fault &fault) {
  // A worker thread's kernel is not known, so all that are running are named.
  std::vector<const KernelSite *> running;
  for (const auto &[construct, region] : regions_)
    if (region.runsInProcess)
      running.push_back(&region.kernel);
  const char *verb = fault.writes ? "writes" : "reads";
  bool hasAddress = fault.signal == SIGSEGV || fault.signal == SIGBUS;
  const Holding *nearest = hasAddress ? ledger_.inventory.nearestLive(fault.address) : nullptr;
  const Holding *freed = fault.isProtection ? ledger_.inventory.freedAt(fault.address) : nullptr;
  const CallStack stack = CallStack::here(fault.instruction);

  if (freed && running.empty())
    reportUseAfterFree("the host code", Site::ofCode(outsideCLibrary(stack)), verb, *freed,
                       fault.address);
  else if (freed)
    reportUseAfterFree("the kernel", running.front()->site, verb, *freed, fault.address);
  else if (!running.empty() && nearest && fault.isProtection &&
           nearest->distanceTo(fault.address) <= GuardedMemory::gapAround(nearest->range.size()))
    reportOutside(*running.front(), *nearest, fault.address, fault.writes);

  for (const KernelSite *kernel : running) {
    std::vector<std::string> notes{"its name is " + kernel->name};
    if (hasAddress)
      notes.push_back(
          format("it {0} address {1}{2}", verb, hex(fault.address),
                 fault.address.value() < kSmallPageSize ? ", through a null pointer" : ""));
    if (nearest)
      notes.push_back("the nearest mapping or allocation: that is " +
                      nearest->describeRelative(fault.address));
    if (running.size() > 1)
      notes.emplace_back("other kernels were running too, and one of those may be the cause");
    report({Mistake::KernelCrash, kernel->site.key(), kernel->site, nullptr, &stack},
           format("{0} crashed: {1}", kernel->describe(), strsignal(fault.signal)), notes);
  }
}

} // namespace ferry::check

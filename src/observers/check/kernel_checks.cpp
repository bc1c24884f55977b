#include "observers/check/kernel_checks.h"

#include "observers/check/following.h"
#include "observers/check/storage_checks.h"
#include "observers/check/unwritten.h"

#include "llvm/ADT/STLExtras.h"

namespace ferry::check {
namespace {

using Rule = Subject::Rule;

HostRange asAccessed(DeviceRange range) {
  return {HostAddress(range.begin.value()), HostAddress(range.end.value())};
}

Cause staleRead(const KernelSite &kernel, const Holding &holding) {
  return {Mistake::StaleDeviceCopy, "read" + holding.key(), kernel.site, holding.name};
}

bool mayReadStale(const Holding &holding) {
  return holding.contents && holding.mirrorsHost() && holding.isHostAlive &&
         holding.contents->newer(Side::Host).first() && isNew(staleRead({}, holding));
}

PastLaunch pastLaunchOf(const Region &region, const LaunchEvent &event, const DeviceMemory &memory,
                        llvm::ArrayRef<Holding *> used) {
  PastLaunch past{region.kernel.site, &memory, &event.kernel, event.launch, event.launch.words};
  constexpr size_t kMostCompared = 256;
  for (const Holding *holding : used.take_front(kMostCompared)) {
    const Region::Item *item = region.itemIn(*holding);
    past.given.emplace_back(*holding, item && item->isCarried);
  }
  return past;
}

} // namespace

void KernelChecks::watchHolding(Watch &watch, const KernelSite &kernel, Holding &holding) {
  if (holding.isGuarded) {
    const DeviceRange pages = pagesOf(holding.range);
    const size_t gap = GuardedMemory::gapAround(pages.size());
    for (DeviceRange outside : {DeviceRange{pages.begin - gap, holding.range.begin},
                                DeviceRange{holding.range.end, pages.end + gap}})
      watch.add({.rule = Rule::Outside,
                 .range = asAccessed(outside),
                 .onSighting = [&](const Sighting &sighting) {
                   taintedSites_.insert(kernel.site.returnAddress);
                   reportOutside(kernel, holding, DeviceAddress(sighting.address.value()),
                                 sighting.writes);
                 }});
  }
  if (!holding.contents)
    return;
  const Cause unwritten{Mistake::UnwrittenRead, holding.key(), kernel.site, holding.name};
  // Another kernel may be writing it just now.
  if (holding.use != Storage::Use::Global && holding.runningKernels == 1 && !holding.isTainted)
    watch.add({.rule = Rule::Unwritten,
               .range = asAccessed(holding.range),
               .onSighting = [&, unwritten](const Sighting &sighting) {
                 taintedSites_.insert(kernel.site.returnAddress);
                 report(unwritten,
                        format("{0} reads device memory that was never written: {1}",
                               kernel.describe(),
                               holding.describeRelative(DeviceAddress(sighting.address.value()))),
                        {holding.use == Storage::Use::User
                             ? "initialise it first, in a kernel or with omp_target_memcpy"
                             : "map it with 'to' or 'tofrom' where it is first mapped, or send it "
                               "with 'target update to'"});
               }});
  if (!mayReadStale(holding))
    return;
  Subject stale{Rule::Stale, &holding.contents->newer(Side::Host), holding.home,
                holding.range.begin.value() - holding.home.begin.value(),
                holding.contents->lastSeen(Side::Host, holding.home.begin)};
  stale.onSighting = [&, unwritten](const Sighting &sighting) {
    if (isNew(unwritten) && !holding.skippedUpload)
      report(staleRead(kernel, holding),
             format("{0} reads an old value: the host has changed {1} since it was sent",
                    kernel.describe(), holding.describeRelative(sighting.address)),
             {"data that is present is not copied again; add 'target update to' after "
              "the change, or use 'map(always, to: ...)'"});
  };
  stale.onRewritten = [&](HostRange bytes, bool isExact) {
    holding.contents->noteRewritten(Side::Device, bytes, isExact);
    ledger_.inventory.noteChanged(holding);
  };
  watch.add(std::move(stale));
}

bool KernelChecks::rehearse(const Region &region, const PastLaunch &past,
                            llvm::ArrayRef<Holding *> used, bool isThorough) {
  Launch launch = past.launch;
  std::vector<uint64_t> words = past.words;
  launch.words = words;
  const std::vector<Suspect> suspects = pointers_.findSuspects(region, words, *past.memory, used);
  Watch watch;
  if (past.memory->isInProcess) {
    races_.watchKernel(watch, past);
    for (Holding *holding : used)
      watchHolding(watch, region.kernel, *holding);
    watch.onSystemAddress = [&](uint64_t address) {
      // The nearest pointer at or below the address; one above it only if there is none.
      auto distance = [&](const Suspect &each) {
        return (address & ~cpu::kSystemAddressBits) - each.value;
      };
      if (!suspects.empty())
        pointers_.reportSuspect(region.kernel, *std::ranges::min_element(suspects, {}, distance),
                                true);
    };
    if (watch.isEmpty() && suspects.empty())
      return false;
    if (watch.rehearse(ledger_.forKernels, isThorough)) {
      // An access then faults with its address, and the distances between pointers are kept.
      for (const Suspect &suspect : suspects)
        *suspect.cell = suspect.value | cpu::kSystemAddressBits;
      watch.begin();
      past.memory->runAlone(*past.kernel, launch, watch.lacksThreads);
      Watch::finish();
    }
  }
  if (watch.hasRunOutOfTime())
    hopelessSites_.insert(region.kernel.site.returnAddress);
  if (!past.memory->isInProcess || !watch.hasRun())
    for (const Suspect &suspect : suspects)
      if (!suspect.holder)
        pointers_.reportSuspect(region.kernel, suspect, false);
  return watch.hasFinished();
}

void KernelChecks::before(Region &region, const LaunchEvent &event, const DeviceMemory &memory,
                          llvm::ArrayRef<Holding *> used) {
  constexpr uint64_t kIterationsInMicrosecond = 500;
  ledger_.earn(Cost(event.launch.tripCount / kIterationsInMicrosecond));
  const Site &site = region.kernel.site;
  size_t bytes = 0;
  for (Holding *holding : used) {
    constexpr size_t kLeastCharged = 1024;
    bytes += std::max(holding->range.size(), kLeastCharged);
    region.reached.push_back(holding->range.begin);
    ++holding->kernelUses;
    holding->lastKernel = site;
    holding->isBehind |= holding->use == Storage::Use::Private; // Captures are set with no copy.
    holding->isContended = ++holding->runningKernels > 1;
  }
  region.isLookedAt = isWorthLooking(ledger_, site, nullptr, bytes);
  for (Holding *holding : region.isLookedAt ? used : llvm::ArrayRef<Holding *>())
    if (holding->contents)
      catchUp(ledger_, *holding, holding->home);
    else
      follow(*holding);

  // A launch that differs in any of these ways is counted apart, and so starts with turns of its
  // own.
  const bool isAmongRivals = races_.hasRivals();
  const uint64_t circumstances =
      (region.unmapped.empty() ? 0 : 1) | (isAmongRivals ? 2 : 0) |
      (llvm::any_of(llvm::make_pointee_range(used), mayReadStale) ? 4 : 0);
  const uint64_t count =
      !region.isLookedAt || hopelessSites_.contains(site.returnAddress)
          ? 0
          : ledger_.forKernels.claim(site.returnAddress, circumstances, Watch::costFor(bytes));
  if (count != 0 || Races::isInTask()) {
    PastLaunch past = pastLaunchOf(region, event, memory, used);
    region.isRehearsed = count != 0 && rehearse(region, past, used, count == 1);
    races_.noteLaunch(std::move(past));
  }
  if (taintedSites_.contains(site.returnAddress) || std::ranges::any_of(used, &Holding::isTainted))
    for (Holding *holding : used)
      holding->isTainted = true;
}

void KernelChecks::after(const Region &region, const DeviceMemory &memory) {
  for (DeviceAddress address : region.reached) {
    Holding *holding = ledger_.inventory.liveAt(address);
    if (!holding || holding->runningKernels == 0)
      continue;
    --holding->runningKernels;
    if (std::optional<DeviceAddress> stray = findStrayWrite(*holding))
      reportOutside(region.kernel, *holding, *stray, true);
    holding->isBehind |= !region.isLookedAt;
    if (!region.isLookedAt || !holding->contents) {
      holding->wasPutToUse = true; // For all that is known.
      continue;
    }
    ByteSet changed = lookAtDevice(ledger_, *holding, holding->home).bytes;
    if (holding->skippedUpload &&
        holding->skippedUpload->site.returnAddress == region.kernel.site.returnAddress)
      reportSkippedUpload(*holding);
    const bool writes = changed.first().has_value();
    // It may have written what an earlier kernel did, which no comparison shows.
    if (!writes && holding->wasChangedByKernel && !region.isRehearsed)
      holding->contents->newer(Side::Host).removeWords(holding->home);
    holding->wasChangedByKernel |= writes;
    holding->wasPutToUse = !writes;
    if (holding->isContended || !races_.matter())
      continue;
    const Region::Item *item = region.itemIn(*holding);
    Touch touch{Touch::Actor::Kernel, region.kernel.site, Side::Device, writes, *holding,
                std::move(changed)};
    if (!writes && item && !memory.isInProcess) {
      touch.bytes = ByteSet::allOf(item->section.empty() ? holding->home : item->section);
      touch.isGuess = true;
      touch.isByCount = item->isCarried;
    }
    races_.note(std::move(touch), memory.isInProcess);
  }
}

} // namespace ferry::check

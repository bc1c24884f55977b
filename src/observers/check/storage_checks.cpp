// Checks on the life of memory: how it is freed, and what is left at exit.
#include "observers/check/checker.h"
#include "observers/check/code_places.h"
#include "observers/check/contents.h"

namespace ferry::check {

void Checker::storageAcquired(const Construct &construct, const StorageEvent &event) {
  using Use = StorageEvent::Use;
  if (event.device == kHostDevice || event.use == Use::Global || event.use == Use::Association ||
      isRehearsing())
    return;
  Inside inside(*this);
  Holding &holding = inventory_.add(
      {.use = event.use,
       .deviceNumber = event.device,
       .device = devices_[event.device],
       .kind = event.kind,
       .range = event.storage,
       .host = HostRange::ofSize(event.host, event.host ? event.storage.size() : 0),
       .name = inventory_.nameOf(event.name),
       .madeAt = inventory_.siteOf(construct),
       .isGuarded = !memory_.liveBlockAt(event.storage.begin).empty(),
       .isFollowed = event.kind == MemoryKind::Device && event.storage.size() <= kLargestFollowed,
       .mirrorsHost = event.use == Use::Mapping,
       .isRegionLocal = construct.kind == ConstructKind::Target});
  markUnwritten(holding);
  if (event.use == Use::User || exposedOnCreation_.erase(event.storage.begin.value()))
    expose(holding);
}

void Checker::storageReleasing(const Construct &construct, const StorageEvent &event) {
  using Use = StorageEvent::Use;
  if (event.use == Use::Global || event.use == Use::Association || isRehearsing())
    return;
  Inside inside(*this);
  Holding *holding = inventory_.liveAt(event.storage.begin);
  if (!holding)
    return;
  stopWatching();
  unseal(*holding);
  holding->freedAt = inventory_.siteOf(construct);
  if (std::optional<DeviceAddress> stray = findStrayWrite(*holding);
      stray && holding->kernelUses != 0)
    reportOutside(findings_, {{}, holding->lastKernel}, *holding, *stray, true);
  if (holding->use == Use::Mapping)
    checkDroppedResults(*holding);
  inventory_.remove(*holding);
}

void Checker::freeRefused(const Construct &construct, DeviceAddress address, llvm::StringRef why) {
  Inside inside(*this);
  Site site = inventory_.siteOf(construct);
  const Holding *freed = inventory_.liveAt(address) ? nullptr : inventory_.freedAt(address);
  if (freed)
    findings_.report(Finding::BadFree, site.key(),
                     format("double free {0} of {1}", site.describe(), freed->describe()),
                     {format("it was freed {0}; free it once", freed->freedAt.describe())});
  else
    findings_.report(
        Finding::BadFree, site.key(),
        format("the free {0} names memory that is not its device's to free", site.describe()),
        {why.str(),
         "pass omp_target_free exactly what omp_target_alloc returned, with the same device"});
}

void Checker::onHostFree(HostRange memory, const void *returnAddress) {
  if (Inside::isThisThread() || isRehearsing() || memory.empty() || memory.wraps() ||
      !inventory_.mappingOver(memory))
    return;
  Inside inside(*this);
  Holding *holding = inventory_.mappingOver(memory);
  if (!holding || !std::exchange(holding->isHostAlive, false))
    return;
  holding->mirrorsHost = false;
  std::string line = holding->madeAt.key() + hex(HostAddress(returnAddress));
  if (!findings_.isNew(Finding::FreedWhileMapped, line))
    return;
  findings_.report(Finding::FreedWhileMapped, line,
                   format("host memory is freed {0} while it is mapped as {1}",
                          describeCall(returnAddress), holding->describe()),
                   {"whatever is allocated there next will be taken for present, and not be "
                    "copied; unmap it first, with 'target exit data'"});
}

void Checker::reportUseAfterFree(const std::string &who, const char *verb, const Holding &freed,
                                 DeviceAddress address) {
  bool isMapping = freed.use != StorageEvent::Use::User;
  findings_.report(
      Finding::UseAfterFree, hex(freed.range.begin),
      format("{0} {1} freed device memory: {2}", who, verb, freed.describeRelative(address)),
      {format("it was {0} {1}", isMapping ? "unmapped" : "freed", freed.freedAt.describe()),
       isMapping ? "keep it mapped for as long as its device address is used, also through an "
                   "attached pointer"
                 : "free it after its last use"});
}

void Checker::reportLeaks() {
  struct Leaks {
    const Holding *first;
    size_t count = 0;
    size_t bytes = 0;
  };
  std::map<std::string, Leaks> byLine;
  inventory_.forEachLive([&](Holding &holding) {
    if (holding.isRegionLocal) // Another thread's region, which is still running.
      return;
    Leaks &leaks = byLine.try_emplace(holding.madeAt.key(), Leaks{&holding}).first->second;
    ++leaks.count;
    leaks.bytes += holding.range.size();
  });
  for (const auto &[line, leaks] : byLine) {
    bool isMapping = leaks.first->use == StorageEvent::Use::Mapping;
    findings_.report(
        Finding::Leak, line,
        format("{0} left at exit: {1}{2}", isMapping ? "mapping" : "allocation",
               leaks.first->describe(),
               leaks.count == 1 ? ""
                                : format(", and {0} more from that line, {1} in all",
                                         leaks.count - 1, readableSize(leaks.bytes))),
        {isMapping ? "unmap it with 'target exit data', using 'from' if the host needs its values"
                   : "free it with omp_target_free"});
  }
}

} // namespace ferry::check

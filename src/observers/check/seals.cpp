#include "observers/check/seals.h"

namespace ferry::check {

void Seals::expose(Holding &holding) {
  if (!holding.isGuarded || holding.memory->sharesHostMemory ||
      std::exchange(holding.isExposed, true))
    return;
  unsealed_.push_back(holding.range.begin);
  sealIfIdle(holding.madeAt.returnAddress);
}

void Seals::noteCreated(Holding &holding) {
  if (holding.use == StorageEvent::Use::User || awaited_.erase(holding.range.begin.value()))
    expose(holding);
}

void Seals::unseal(Holding &holding) {
  if (!std::exchange(holding.isSealed, false))
    return;
  setAccessible(pagesOf(holding.range), true);
  unsealed_.push_back(holding.range.begin);
}

void Seals::beginWork() {
  ++busy_, ++busyOnThisThread_;
  for (DeviceAddress address : std::exchange(sealed_, {}))
    if (Holding *holding = ledger_.inventory.liveAt(address))
      unseal(*holding);
}

void Seals::endWork(const void *site) {
  --busy_, --busyOnThisThread_;
  sealIfIdle(site);
}

void Seals::sealIfIdle(const void *site) {
  constexpr Cost kCostOfSeal{6};
  if (busy_ != 0 || unsealed_.empty() ||
      ledger_.forSeals.claim(site, 0, kCostOfSeal * unsealed_.size()) == 0)
    return;
  const bool canSeal = ownsFaults();
  for (DeviceAddress address : std::exchange(unsealed_, {}))
    if (Holding *holding = ledger_.inventory.liveAt(address);
        canSeal && holding && holding->isExposed && !std::exchange(holding->isSealed, true)) {
      setAccessible(pagesOf(holding->range), false);
      sealed_.push_back(address);
    }
}

void Seals::onFault(const Fault &fault) {
  Holding *holding = ledger_.inventory.nearestLive(fault.address);
  if (!holding || !holding->isSealed) // Another thread has opened it since.
    return;
  unseal(*holding);
  if (busy_ != 0)
    return;
  // The ol* API copies and launches without telling the activity stream.
  const CallStack stack = CallStack::here(fault.instruction);
  const void *code = outsideCLibrary(stack);
  const Site site = Site::ofCode(code);
  const Cause cause{Mistake::HostTouchesDevice, site.key(), site, holding->name, &stack};
  if (!isKernelCode(code) && !isFerryCode(code) && isNew(cause))
    report(cause,
           format("the host {0} device memory {1}: {2}", fault.writes ? "writes" : "reads",
                  site.describe(), holding->describeRelative(fault.address)),
           {"only kernels can use a device pointer; copy the data with omp_target_memcpy "
            "or 'target update'"});
}

} // namespace ferry::check

// FERRY_CHECK: passes each event and each fault to the checks that it concerns. docs/debugging.md
// says what they find. One lock guards them all; the fault handler takes it too, since the checker
// itself touches no protected memory.
#include "activity/stream.h"
#include "observers/check/contents.h"
#include "observers/check/copy_checks.h"
#include "observers/check/free_hooks.h"
#include "observers/check/storage_checks.h"
#include "observers/check/watch.h"
#include "observers/observers.h"
#include "platform/lifetime.h"
#include "support/message.h"

#include <unistd.h>

namespace ferry::check {
namespace {

using Use = StorageEvent::Use;

/// Holds the checker's lock, and marks the thread so that the hooks leave it alone.
class Inside {
public:
  Inside() { enter(); }
  ~Inside() { leave(); }
  Inside(const Inside &) = delete;
  Inside &operator=(const Inside &) = delete;
  /// False in a rehearsal, whose events are not checked.
  explicit operator bool() const { return !isRehearsing(); }

  static void enter() FERRY_DYNAMIC_LOCKING { mutex_.lock(), isThisThread = true; }
  static void leave() FERRY_DYNAMIC_LOCKING { isThisThread = false, mutex_.unlock(); }
  static inline constinit thread_local bool isThisThread = false;

private:
  static inline constinit DriverMutex mutex_;
};

class Checker final : public Listener {
public:
  bool needsCompletion() const override { return true; }

  void deviceStarted(int32_t number, Device &device) override {
    Inside inside;
    // As late as this, the handlers of MPI and of language runtimes are there to be passed on to.
    if (memories_.empty())
      handleFaults([](const Fault &fault) { return immortal<Checker>().onFault(fault); },
                   [] {
                     Inside inside;
                     immortal<Checker>().watch_.afterStep();
                   });
    const DeviceMemory &memory =
        memories_.try_emplace(number, device, ledger_.guarded).first->second;
    if (!cpu::kCanStep && memory.isInProcess && !std::exchange(hasSaidNoSteps_, true))
      printMessage(messageLine("note",
                               "this processor cannot step through a kernel, so the checker "
                               "judges only the first access to each page that it watches"));
  }

  void hostMemoryShared(int32_t device) override {
    if (Inside inside{})
      memories_.at(device).sharesHostMemory = true;
  }

  void imageLoaded(const ImageEvent &) override { areHooksCurrent_ = false; }

  void libraryUnloading(HostRange) override {
    if (Inside inside{})
      inventory_.forgetStrings();
  }

  void constructBegin(const Construct &construct) override {
    if (!isRehearsing() && !areHooksCurrent_.exchange(true))
      hookFrees([](HostRange memory, const void *caller) {
        immortal<Checker>().onHostFree(memory, caller);
      });
    if (construct.kind == ConstructKind::Target)
      if (Inside inside{})
        regions_.of(construct) = {{{}, inventory_.siteOf(construct)}};
  }

  void itemResolved(const Construct &construct, const ItemEvent &event) override {
    Inside inside;
    if (!inside)
      return;
    if (event.phase == MapPhase::Enter && construct.kind == ConstructKind::Target)
      regions_.noteEntering(construct, event);
    Holding *holding =
        event.mapping.hasOwnStorage() ? inventory_.liveAt(event.mapping.device) : nullptr;
    if (event.type.any(MapType::ReturnAddress) && holding)
      seals_.expose(*holding);
    else if (event.type.any(MapType::ReturnAddress) && event.action == ItemAction::Created)
      seals_.exposeOnCreation(event.mapping.device);
    if (holding && holding->use == Use::Mapping)
      copies_.checkItem(construct, event, *holding);
  }

  void storageAcquired(const Construct &construct, const StorageEvent &event) override {
    Inside inside;
    if (!inside || event.device == kHostDevice || event.use == Use::Global ||
        event.use == Use::Association)
      return;
    Holding &holding = inventory_.add(
        {.use = event.use,
         .deviceNumber = event.device,
         .memory = &memories_.at(event.device),
         .range = event.storage,
         .host = HostRange::ofSize(event.host, event.host ? event.storage.size() : 0),
         .name = inventory_.nameOf(event.name),
         .madeAt = inventory_.siteOf(construct),
         .isGuarded = !ledger_.guarded.liveBlockAt(event.storage.begin).empty(),
         .isFollowed = event.kind == MemoryKind::Device && event.storage.size() <= kLargestFollowed,
         .mirrorsHost = event.use == Use::Mapping,
         .isRegionLocal = construct.kind == ConstructKind::Target});
    markUnwritten(holding);
    seals_.noteCreated(holding);
  }

  void storageReleasing(const Construct &construct, const StorageEvent &event) override {
    Inside inside;
    Holding *holding = inventory_.liveAt(event.storage.begin);
    if (!inside || !holding || event.use == Use::Global || event.use == Use::Association)
      return;
    watch_.stop();
    seals_.unseal(*holding);
    holding->freedAt = inventory_.siteOf(construct);
    checkRelease(ledger_, *holding);
    inventory_.remove(*holding);
  }

  void freeRefused(const Construct &call, DeviceAddress address, llvm::StringRef why) override {
    if (Inside inside{})
      reportBadFree(ledger_, inventory_.siteOf(call), address, why);
  }

  void addressExposed(int32_t, DeviceAddress address) override {
    if (Inside inside; Holding *holding = inventory_.liveAt(address))
      seals_.expose(*holding);
  }

  void hostAccessPromised(HostRange range) override {
    if (Inside inside{})
      pointers_.notePromised(range);
  }

  void hostCopying(const Construct &call, HostRange to, HostRange from) override {
    if (Inside inside{})
      for (auto [range, writes] : {std::pair(to, true), std::pair(from, false)})
        copies_.checkRange(call, kHostDevice,
                           DeviceRange::ofSize(DeviceAddress(range.begin.value()), range.size()),
                           writes);
  }

  void copyRefused(const Construct &call, int32_t device, DeviceRange range, bool writes) override {
    if (Inside inside{})
      copies_.checkRange(call, device, range, writes);
  }

  void transferBegin(const Construct &construct, const TransferEvent &event) override {
    if (Inside inside{}) {
      seals_.beginWork();
      watch_.stop();
      copies_.checkTransfer(construct, event);
    }
  }

  void transferEnd(const Construct &, const TransferEvent &event) override {
    if (Inside inside{}) {
      copies_.noteTransferred(event);
      seals_.endWork();
    }
  }

  void launchBegin(const Construct &construct, const LaunchEvent &event) override {
    std::vector<Suspect> suspects;
    Clock::time_point start;
    bool isInProcess = false;
    if (Inside inside{}) {
      seals_.beginWork();
      watch_.stop();
      Region &region = regions_.of(construct);
      region.kernel = {event.kernel.name(), inventory_.siteOf(construct)};
      const DeviceMemory &memory = memories_.at(construct.device);
      isInProcess = memory.isInProcess;
      if (!memory.sharesHostMemory && pointers_.isDue(region, event.kernel)) {
        start = Clock::now();
        suspects = pointers_.findSuspects(region, event.launch, memory,
                                          regions_.holdingsOf(region, event.launch));
      }
    }
    // This forks, so it is done without the lock. The child goes on to launch the kernel.
    Rehearsal rehearsal = isInProcess && !suspects.empty() ? rehearse(suspects) : Rehearsal();
    Inside inside;
    if (!inside)
      return;
    if (start != Clock::time_point())
      ledger_.allowance.spend(Clock::now() - start);
    Region &region = regions_.of(construct);
    for (const Suspect &suspect : suspects)
      if (&suspect == rehearsal.followed || (!rehearsal.isConclusive && !suspect.holder))
        pointers_.reportSuspect(region.kernel, suspect, rehearsal.isConclusive);

    region.runsInProcess = isInProcess;
    std::vector<Holding *> used = regions_.holdingsOf(region, event.launch);
    for (Holding *holding : used) {
      ++holding->kernelUses;
      holding->lastKernel = region.kernel.site;
    }
    // With other work in flight, an access could not be told to be this kernel's.
    if (seals_.workInFlight() == 1 && ledger_.allowance.isDue(construct.returnAddress) &&
        ownsFaults())
      watch_.start(region.kernel, used);
  }

  void launchEnd(const Construct &construct, const LaunchEvent &event) override {
    if (isRehearsing())
      endRehearsal();
    Inside inside;
    watch_.stop();
    Region region = regions_.take(construct);
    for (const Holding *holding : regions_.holdingsOf(region, event.launch))
      if (std::optional<DeviceAddress> stray = findStrayWrite(*holding))
        reportOutside(region.kernel, *holding, *stray, true);
    seals_.endWork();
  }

  /// Returns whether there were errors.
  bool finish() {
    Inside inside;
    if (!isForkedChild_)
      reportLeaks(ledger_);
    if (!isForkedChild_ || hasErrors())
      printSummary();
    return hasErrors();
  }

  void lockForFork() FERRY_DYNAMIC_LOCKING {
    Inside::enter(); // Other fork handlers may free memory.
    ledger_.guarded.lockForFork();
    inventory_.lockForFork();
  }

  void unlockAfterFork(bool isChild) FERRY_DYNAMIC_LOCKING {
    inventory_.unlockAfterFork();
    ledger_.guarded.unlockAfterFork();
    if (isChild) {
      isForkedChild_ = true;
      forgetCounts();
      regions_.forgetOtherThreads();
      seals_.forgetOtherThreads();
      if (seals_.workInFlight() == 0)
        watch_.stop();
    }
    Inside::leave();
  }

private:
  void onHostFree(HostRange memory, const void *returnAddress) {
    if (!Inside::isThisThread && !memory.empty() && !memory.wraps() &&
        inventory_.mappingOver(memory))
      if (Inside inside{})
        checkHostFree(ledger_, memory, returnAddress);
  }

  FaultAction onFault(const Fault &fault) {
    if (isRehearsing())
      return onRehearsalFault(fault);
    if (Inside::isThisThread)
      return FaultAction::Pass;
    Inside inside;
    if (!fault.isProtection || ledger_.guarded.liveBlockAt(fault.address).empty()) {
      regions_.reportCrash(fault);
      return FaultAction::Pass;
    }
    if (std::optional<FaultAction> action = watch_.onFault(fault))
      return *action;
    seals_.onFault(fault);
    return FaultAction::Retry;
  }

  Ledger ledger_;
  Inventory &inventory_ = ledger_.inventory;
  std::map<int32_t, DeviceMemory> memories_;
  Seals seals_{ledger_};
  Watch watch_{ledger_};
  Regions regions_{ledger_, seals_};
  HostPointers pointers_{ledger_};
  CopyChecks copies_{ledger_, seals_, pointers_};
  std::atomic<bool> areHooksCurrent_{false};
  bool hasSaidNoSteps_ = false;
  bool isForkedChild_ = false;
};

} // namespace
} // namespace ferry::check

void ferry::startChecker() {
  using check::Checker;
  activity::subscribe(immortal<Checker>());
  atFork(
      ForkStep::Checker, [] { immortal<Checker>().lockForFork(); },
      [] { immortal<Checker>().unlockAfterFork(false); },
      [] { immortal<Checker>().unlockAfterFork(true); });
  atExit(ExitStep::Verdict, [] {
    // The parent sees only the low byte of the status.
    if (immortal<Checker>().finish() && static_cast<uint8_t>(exitStatus()) == 0) {
      std::fflush(nullptr);
      _exit(EXIT_FAILURE);
    }
  });
}

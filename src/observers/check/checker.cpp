// FERRY_CHECK: passes each event and each fault to the checks that it concerns. docs/debugging.md
// says what they find. One lock guards them all; the fault handler takes it too, since the checker
// itself touches no sealed memory.
#include "activity/fortran_arrays.h"
#include "activity/stream.h"
#include "observers/check/copy_checks.h"
#include "observers/check/following.h"
#include "observers/check/host_blocks.h"
#include "observers/check/host_extents.h"
#include "observers/check/kernel_checks.h"
#include "observers/check/seals.h"
#include "observers/check/storage_checks.h"
#include "observers/check/tasks/region_hooks.h"
#include "observers/check/unwritten.h"
#include "observers/observers.h"
#include "platform/lifetime.h"
#include "platform/module.h"

#include "llvm/Support/Path.h"

#include <unistd.h>

namespace ferry::check {
namespace {

using Use = StorageEvent::Use;

/// Holds the checker's lock, and marks the thread so that the hooks leave it alone. In a rehearsal,
/// any event is the end.
class Inside {
public:
  Inside() : isOutermost_(!isThisThread) {
    if (isOutermost_)
      enter();
  }
  ~Inside() {
    if (isOutermost_)
      leave();
  }
  Inside(const Inside &) = delete;
  Inside &operator=(const Inside &) = delete;
  /// False in the handler of a crash within the checker.
  explicit operator bool() const { return isOutermost_; }

  static void enter() FERRY_DYNAMIC_LOCKING { mutex_.lock(), isThisThread = true; }
  static void leave() FERRY_DYNAMIC_LOCKING {
    isThisThread = false;
    if (sandbox::isCopy())
      mutex_.abandon();
    else
      mutex_.unlock();
  }
  static inline constinit thread_local bool isThisThread = false;

private:
  static inline constinit DriverMutex mutex_;
  struct EndOfRehearsal {
    EndOfRehearsal() { sandbox::isCopy() ? Watch::finish() : void(); }
  } first_;
  /// A handler that calls exit() must find no lock held, not even malloc's.
  const SignalsHeld held_;
  const bool isOutermost_;
};

/// The checker's own calls must not come back to it, and drivers free under their own locks.
/// Returns whether there was new code.
bool hookProgramCode() {
  static constinit std::atomic<uint64_t> seenLoads{0};
  if (const uint64_t loads = moduleLoadCount(); seenLoads.exchange(loads) == loads)
    return false;
  bool isAnyNew = false;
  forEachModule([&](const link_map &module, llvm::StringRef path) {
    const llvm::StringRef name = llvm::sys::path::filename(path);
    if (!isCpuImage(path) && !isCLibrary(path) &&
        llvm::none_of(
            std::array{"linux-vdso", "ld-linux", "libomp", "libcuda.", "libnvidia", "libhsa"},
            [&](const char *prefix) { return name.starts_with(prefix); }))
      isAnyNew |= redirectImports(module, [](llvm::StringRef import) {
                    void *hook = heapHookFor(import);
                    return hook ? hook : regionHookFor(import);
                  }).hasChanged;
  });
  return isAnyNew;
}

class Checker final : public Listener {
public:
  bool needsCompletion() const override { return true; }

  void deviceStarted(int32_t number, Device &device) override {
    Inside inside;
    // As late as this, the handlers of MPI and of language runtimes are there to be passed on to.
    if (memories_.empty())
      handleFaults([](const Fault &fault) { return immortal<Checker>().onFault(fault); });
    memories_.try_emplace(number, device, ledger_.guarded);
  }

  void hostMemoryShared(int32_t device) override {
    if (Inside inside{})
      memories_.at(device).sharesHostMemory = true;
  }

  void libraryUnloading(HostRange) override {
    if (Inside inside{}) {
      inventory_.forgetStrings();
      forgetCodePlaces();
      extents_.forgetModules();
      races_.graph().forgetLaunches();
    }
  }

  void taskSubmitting(const TaskEvent &event) override {
    noticeNewCode();
    Inside inside;
    if (!inside || Races::isInTask())
      return;
    races_.checkFrames();
    TaskGraph::Task *task = races_.graph().add(event);
    if (task && event.hostTask)
      races_.noteDeclared(*task, event.entry);
    if (event.hostTask)
      lookahead_.beforeHostTask(event, task);
  }

  /// Each construct is let finish before the host goes on, as it may. Then all that it touches is
  /// known, whatever the timing.
  void taskSubmitted(const TaskEvent &event) override {
    constexpr std::chrono::milliseconds kLongestWait{500};
    bool isAwaited = static_cast<bool>(event.await);
    if (Inside inside{})
      isAwaited &= races_.graph().find(event.number) && !slowTasks_.contains(event.entry);
    const bool isComplete = isAwaited && event.await(kLongestWait);
    Inside inside;
    if (!inside || Races::isInTask())
      return;
    // It may be waiting for the host.
    if (isAwaited && !isComplete)
      slowTasks_.insert(event.entry);
    if (TaskGraph::Task *task = races_.graph().find(event.number))
      task->isComplete = isComplete;
    lookahead_.afterEvent(static_cast<const char *>(event.entry) + 1);
  }

  void taskEntered(uint64_t number) override {
    if (Inside inside{})
      races_.enter(number);
  }

  void taskLeft() override {
    if (Inside inside{})
      races_.leave();
  }

  void waitBegin(const WaitEvent &) override {
    if (sandbox::isCopy())
      Watch::finish();
  }

  void waitEnd(const WaitEvent &event) override {
    Inside inside;
    if (!inside || Races::isInTask() || isKernelCode(event.site))
      return;
    races_.checkFrames();
    races_.graph().noteWait(event);
    if (event.site)
      lookahead_.afterEvent(event.site);
  }

  void constructBegin(const Construct &construct) override {
    noticeNewCode();
    if (Inside inside; inside && construct.kind == ConstructKind::Target)
      regions_.of(construct) = {{{}, inventory_.siteOf(construct)}};
  }

  void constructEnd(const Construct &construct) override {
    if (Inside inside; inside && !Races::isInTask() && !construct.isNowait)
      lookahead_.afterEvent(construct.returnAddress);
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
    if (holding && holding->mirrorsHost())
      copies_.checkItem(construct, event, *holding);
  }

  void storageAcquired(const Construct &construct, const StorageEvent &event) override {
    Inside inside;
    if (!inside || !isFollowedKind(event))
      return;
    const bool isCopy = event.use == Use::Mapping || event.use == Use::Global;
    Holding &holding = inventory_.add(
        {{event.use, event.device, event.storage,
          HostRange::ofSize(isCopy ? event.host : HostAddress(event.storage.begin.value()),
                            event.storage.size()),
          inventory_.nameOf(nameForUser(construct, event.host, event.name)),
          inventory_.siteOf(construct)}});
    holding.memory = &memories_.at(event.device);
    holding.canBeFollowed = event.kind == MemoryKind::Device;
    if (event.use == Use::Global)
      return;
    holding.isGuarded = !ledger_.guarded.liveBlockAt(event.storage.begin).empty();
    holding.isRegionLocal = construct.kind == ConstructKind::Target;
    if (!holding.isRegionLocal)
      holding.madeIn = stackAt(construct.returnAddress);
    markMargins(holding);
    if (holding.canBeFollowed && isWorthMaking(ledger_, holding)) {
      markUnwritten(holding);
      if (event.use != Use::User) // That has no host side to remember.
        follow(holding);
    }
    if (event.use == Use::Mapping)
      extents_.check(holding);
    seals_.noteCreated(holding);
  }

  void storageReleasing(const Construct &construct, const StorageEvent &event) override {
    Inside inside;
    Holding *holding = inside ? inventory_.liveAt(event.storage.begin) : nullptr;
    if (!holding || !isFollowedKind(event))
      return;
    seals_.noteReleasing(*holding);
    holding->freedAt = inventory_.siteOf(construct);
    if (event.use != Use::Global && construct.kind != ConstructKind::Target && races_.matter())
      races_.note({Touch::Actor::Release, holding->freedAt, Side::Device, true, *holding,
                   ByteSet::allOf(holding->home), true},
                  holding->memory->isInProcess);
    if (checkRelease(ledger_, *holding))
      lookahead_.noteDropped(*holding);
    inventory_.remove(*holding);
  }

  void freeRefused(const Construct &call, DeviceAddress address, llvm::StringRef why) override {
    if (Inside inside{})
      reportBadFree(ledger_, inventory_.siteOf(call), address, why);
  }

  void addressExposed(int32_t, DeviceAddress address) override {
    if (sandbox::isCopy())
      return;
    if (Inside inside; Holding *holding = inside ? inventory_.liveAt(address) : nullptr)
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
      copies_.beforeTransfer(construct, event);
    }
  }

  void transferEnd(const Construct &construct, const TransferEvent &event) override {
    if (Inside inside{}) {
      copies_.afterTransfer(construct, event);
      seals_.endWork(construct.returnAddress);
    }
  }

  void launchBegin(const Construct &construct, const LaunchEvent &event) override {
    if (Inside inside{}) {
      seals_.beginWork();
      const DeviceMemory &memory = memories_.at(construct.device);
      Region &region = regions_.of(construct);
      region.kernel = {event.kernel.name(), inventory_.siteOf(construct)};
      kernels_.before(region, event, memory, regions_.holdingsOf(construct, event.launch));
      region.runsInProcess = memory.isInProcess;
    }
  }

  void launchEnd(const Construct &construct, const LaunchEvent &) override {
    if (Inside inside{}) {
      kernels_.after(regions_.take(construct), memories_.at(construct.device));
      seals_.endWork(construct.returnAddress);
    }
  }

  /// Returns whether the program should fail.
  bool finish() {
    if (Inside inside; inside && !isForkedChild_) {
      reportLeaks(ledger_);
      if (const CallStack none{}; memories_.empty())
        report({.kind = Mistake::NothingChecked, .stack = &none},
               "nothing ran on a device, so nothing was checked",
               {"'ferry devices PROGRAM' says which of a program's images each device can run"});
    }
    Inside inside;
    if (!isForkedChild_ || hasFindings())
      printSummary();
    return shouldFail();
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
      restartFindingsInChild();
      regions_.forgetOtherThreads();
      seals_.forgetOtherThreads();
      races_.graph().clear();
    }
    Inside::leave();
  }

  void onHostFree(HostRange memory, const void *returnAddress) {
    if (memory.empty() || memory.wraps())
      return;
    if (sandbox::isCopy())
      return Watch::noteFreed(memory);
    if (!Inside::isThisThread && (lookahead_.hasDropped() || inventory_.mappingOver(memory)))
      if (Inside inside{}) {
        checkHostFree(ledger_, memory, returnAddress);
        lookahead_.forgetDropped(memory);
      }
  }

private:
  /// It may have made tasks and waited for them unheard.
  void noticeNewCode() {
    if (!sandbox::isCopy() && hookProgramCode())
      if (Inside inside{})
        races_.graph().clear();
  }

  static bool isFollowedKind(const StorageEvent &event) {
    return event.device != kHostDevice && event.use != Use::Association && !event.storage.empty() &&
           // A global of one byte stands for a function.
           (event.use != Use::Global || event.storage.size() > 1);
  }

  /// Unwinding costs more than a small mapping does, so a busy site's last stack stands for it.
  std::shared_ptr<const CallStack> stackAt(const void *site) {
    std::shared_ptr<const CallStack> &last = lastStacks_[site];
    if (forStacks_.claim(site, 0, Cost(10)) != 0)
      last = std::make_shared<CallStack>(presentStack());
    return last;
  }

  /// Returns whether to try again.
  bool onFault(const Fault &fault) {
    Inside inside;
    if (!inside)
      return false;
    if (!fault.isProtection || ledger_.guarded.liveBlockAt(fault.address).empty()) {
      regions_.reportCrash(fault);
      return false;
    }
    seals_.onFault(fault);
    return true;
  }

  Ledger ledger_;
  Inventory &inventory_ = ledger_.inventory;
  std::map<int32_t, DeviceMemory> memories_;
  Seals seals_{ledger_};
  Regions regions_{ledger_};
  Races races_{ledger_};
  Lookahead lookahead_{ledger_, races_};
  HostPointers pointers_{ledger_};
  HostExtents extents_;
  CopyChecks copies_{ledger_, races_, lookahead_, pointers_};
  KernelChecks kernels_{ledger_, races_, pointers_};
  Allowance forStacks_{std::chrono::milliseconds(20)};
  llvm::DenseMap<const void *, std::shared_ptr<const CallStack>> lastStacks_;
  llvm::DenseSet<const void *> slowTasks_;
  bool isForkedChild_ = false;
};

} // namespace
} // namespace ferry::check

void ferry::startChecker() {
  using check::Checker;
  check::startFindings();
  activity::subscribe(immortal<Checker>());
  check::watchHostBlocks(
      [](HostRange memory, const void *caller) { immortal<Checker>().onHostFree(memory, caller); });
  check::hookProgramCode();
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

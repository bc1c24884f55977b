#include "observers/check/checker.h"

#include "activity/stream.h"
#include "observers/check/contents.h"
#include "observers/check/free_hooks.h"
#include "runtime/device_list.h"
#include "support/immortal.h"

#include <cxxabi.h>
#include <unistd.h>

namespace ferry::check {
namespace {

constinit thread_local bool isInsideChecker = false;
constinit bool isCheckerStarted = false;
constinit int programStatus = 0;

Checker &theChecker() { return immortal<Checker>(); }

void endWithVerdict(void *) {
  if (theChecker().finish() && programStatus == 0) {
    std::fflush(nullptr);
    _exit(EXIT_FAILURE);
  }
}

/// Destructors of other libraries may still unmap and free. A handler that is registered while
/// they run comes after all of them.
[[gnu::destructor]] void scheduleVerdict() {
  if (isCheckerStarted)
    abi::__cxa_atexit(endWithVerdict, nullptr, nullptr);
}

void takeOverFaults() {
  handleFaults([](const Fault &fault) { return theChecker().onFault(fault); },
               [] { theChecker().afterStep(); });
}

} // namespace

void start() {
  isCheckerStarted = true;
  activity::subscribe(theChecker());
  on_exit([](int status, void *) { programStatus = status; }, nullptr);
  pthread_atfork([] { theChecker().lockForFork(); }, [] { theChecker().unlockAfterFork(false); },
                 [] { theChecker().unlockAfterFork(true); });
}

Checker::Inside::Inside(Checker &checker) FERRY_DYNAMIC_LOCKING : checker_(checker) {
  checker_.mutex_.lock();
  isInsideChecker = true;
}

Checker::Inside::~Inside() FERRY_DYNAMIC_LOCKING {
  isInsideChecker = false;
  checker_.mutex_.unlock();
}

bool Checker::Inside::isThisThread() { return isInsideChecker; }

void Checker::lockForFork() FERRY_DYNAMIC_LOCKING {
  mutex_.lock();
  isInsideChecker = true; // Other fork handlers may free memory.
  memory_.lockForFork();
  inventory_.lockForFork();
}

void Checker::unlockAfterFork(bool isChild) FERRY_DYNAMIC_LOCKING {
  if (isChild) {
    isForkedChild_ = true;
    findings_.forgetCounts();
  }
  inventory_.unlockAfterFork();
  memory_.unlockAfterFork();
  isInsideChecker = false;
  mutex_.unlock();
}

bool Checker::isDue(const void *site, const void *subject) {
  constexpr uint64_t kFirstLaunches = 4;
  constexpr auto kFirstAllowance = std::chrono::milliseconds(750);
  Schedule &schedule = schedules_[{site, subject}];
  if (++schedule.calls < schedule.next || spent_ > kFirstAllowance + (Clock::now() - start_) / 8)
    return false;
  schedule.next = schedule.calls < kFirstLaunches ? 0 : 2 * schedule.calls;
  return true;
}

bool Checker::sharesHostMemory(int32_t device) const {
  bool shares = false;
  DeviceList::forEachKnown([&](OffloadDevice &known) {
    shares |= known.number == device && known.table.sharesHostMemory();
  });
  return shares;
}

void Checker::deviceStarted(int32_t number, Device &device) {
  Inside inside(*this);
  // As late as this, the handlers of MPI and of language runtimes are there to be passed on to.
  if (devices_.empty())
    takeOverFaults();
  devices_[number] = &device;
  if (device.properties().isSynchronous)
    device.allocator().prefer(memory_);
}

void Checker::imageLoaded(const ImageEvent &) { areHooksCurrent_ = false; }

void Checker::constructBegin(const Construct &construct) {
  if (isRehearsing())
    return;
  if (!areHooksCurrent_.exchange(true))
    hookFrees(
        [](HostRange memory, const void *caller) { theChecker().onHostFree(memory, caller); });
  if (construct.kind == ConstructKind::Target) {
    Inside inside(*this);
    regions_[&construct] = {{{}, inventory_.siteOf(construct)}};
  }
}

void Checker::libraryUnloading(HostRange) {
  Inside inside(*this);
  inventory_.forgetStrings();
}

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

void Checker::addressExposed(int32_t, DeviceAddress address) {
  Inside inside(*this);
  if (Holding *holding = inventory_.liveAt(address))
    expose(*holding);
}

void Checker::hostAccessPromised(HostRange range) {
  Inside inside(*this);
  if (!llvm::is_contained(promised_, range))
    promised_.push_back(range);
}

void Checker::expose(Holding &holding) {
  if (!holding.isGuarded || sharesHostMemory(holding.deviceNumber) ||
      std::exchange(holding.isExposed, true))
    return;
  unsealed_.push_back(holding.range.begin);
  sealIfIdle();
}

void Checker::unseal(Holding &holding) {
  if (!std::exchange(holding.isSealed, false))
    return;
  setAccessible(pagesOf(holding.range), true);
  unsealed_.push_back(holding.range.begin);
}

void Checker::sealIfIdle() {
  if (busy_ != 0 || unsealed_.empty())
    return;
  bool canSeal = ownsFaults();
  for (DeviceAddress address : std::exchange(unsealed_, {}))
    if (Holding *holding = inventory_.liveAt(address); canSeal && holding && holding->isExposed) {
      holding->isSealed = true;
      setAccessible(pagesOf(holding->range), false);
    }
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

bool Checker::finish() {
  Inside inside(*this);
  if (!isForkedChild_)
    reportLeaks();
  if (!isForkedChild_ || findings_.hasErrors())
    findings_.printSummary();
  return findings_.hasErrors();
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

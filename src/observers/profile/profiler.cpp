// FERRY_PROFILE and the trace: a listener that times and counts by source line.
#include "activity/fortran_arrays.h"
#include "activity/stream.h"
#include "observers/observers.h"
#include "observers/profile/last_words.h"
#include "observers/profile/report_text.h"
#include "observers/profile/saved_profile.h"
#include "observers/profile/trace.h"
#include "observers/profile/waste_finder.h"
#include "platform/lifetime.h"
#include "runtime/device_list.h"
#include "support/immortal.h"
#include "support/message.h"
#include "support/rank.h"

#include <cerrno>
#include <chrono>
#include <sys/utsname.h>

namespace ferry::profile {
namespace {

constexpr const char *kDescriptorName = "(descriptor)";

/// What a thread carries from a Begin event to its End. A failed launch has no End.
struct InFlight {
  uint64_t constructBegan = 0, workBegan = 0;
  /// The site of the construct that is running, which spares a look-up for each of its events.
  const Construct *construct = nullptr;
  Site *site = nullptr;
  uint64_t task = 0;
  [[no_unique_address]] WasteFinder::Check check; ///< Thread storage is scarce.
  bool isDescriptor = false;
  bool isInEvent = false;
};
constinit thread_local InFlight inFlight;

/// A signal handler that calls exit() may have interrupted an event. Those of the exit handlers are
/// then left out, as the thread may hold a lock.
class InEvent {
public:
  InEvent() : isOutermost_(!std::exchange(inFlight.isInEvent, true)) {}
  ~InEvent() { inFlight.isInEvent = !isOutermost_; }
  InEvent(const InEvent &) = delete;
  InEvent &operator=(const InEvent &) = delete;
  explicit operator bool() const { return isOutermost_; }

private:
  const bool isOutermost_;
};

HostRange hostRangeOf(const TransferEvent &event) {
  const bool isUpload = event.sourceDevice == kHostDevice;
  const size_t pitch = isUpload ? event.rows.sourcePitch : event.rows.destinationPitch;
  return HostRange::ofSize(HostAddress(isUpload ? event.source : event.destination),
                           event.rows.count > 1 ? event.rows.count * pitch : event.size);
}

std::string labelOf(const DeviceProperties &device) {
  return format("{0} {1}", kindName(device.kind), device.index);
}

class Profiler final : public Listener {
public:
  bool needsCompletion() const override { return true; }
  bool timesKernels() const override { return true; }

  void deviceStarted(int32_t number, Device &device) override {
    devices_[number].store(new DeviceReader(device), std::memory_order_release);
    Locked locked(lock_);
    trace_.nameDevice(number, labelOf(device.properties()));
  }

  void taskSubmitting(const TaskEvent &event) override {
    if (const InEvent inEvent; inEvent && isTracing_ && !event.hostTask) {
      const uint64_t began = now();
      Locked locked(lock_);
      trace_.add({.track = Slice::Track::Thread,
                  .name = "nowait",
                  .quotedLabel = "\"task\"",
                  .begin = began,
                  .end = now(),
                  .device = kHostDevice,
                  .makesTask = event.number});
    }
  }

  void taskEntered(uint64_t number) override { inFlight.task = number; }
  void taskLeft() override { inFlight.task = 0; }

  void libraryUnloading(HostRange) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    Locked locked(lock_);
    sites_.forgetAddresses();
  }

  void constructBegin(const Construct &construct) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    inFlight.construct = nullptr;
    inFlight.site = &siteOf(construct);
    inFlight.construct = &construct;
    inFlight.constructBegan = isTracing_ ? now() : 0;
  }

  void constructEnd(const Construct &construct) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    if (std::exchange(inFlight.construct, nullptr) != &construct || !isTracing_)
      return;
    const Site &site = *inFlight.site;
    Locked locked(lock_);
    trace_.add({.track = Slice::Track::Thread,
                .name = site.place->construct.c_str(),
                .quotedLabel = site.quotedLabel,
                .begin = inFlight.constructBegan,
                .end = now(),
                .device = construct.device,
                .doesTask = inFlight.task});
  }

  void storageAcquired(const Construct &construct, const StorageEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    using Use = StorageEvent::Use;
    if (event.use == Use::Association || event.use == Use::Global || event.device == kHostDevice)
      return;
    bool isRepeat =
        findsWaste_ && waste_.repeatsFreed(event) && !isInDescriptor(construct, event.host);
    const char *name = nameForUser(construct, event.host, event.name);
    Tally cost{1, event.storage.size(), event.nanoseconds};
    Site &site = siteOf(construct);
    Locked locked(lock_);
    site.costs.allocations += cost;
    Variable &variable = sites_.variable(site, name, cost.bytes);
    ++variable.allocations;
    if (isRepeat)
      variable[WasteKind::Churn].add(Verdict::Wasted, cost);
  }

  void storageReleasing(const Construct &, const StorageEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    if (findsWaste_ && event.device != kHostDevice)
      waste_.releasing(event, readerOf(event.device));
  }

  void transferBegin(const Construct &construct, const TransferEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    int32_t device = std::max(event.sourceDevice, event.destinationDevice);
    inFlight.isDescriptor = isInDescriptor(construct, hostRangeOf(event).begin);
    if (findsWaste_)
      inFlight.check =
          inFlight.isDescriptor ? WasteFinder::Check() : waste_.beforeCopy(event, readerOf(device));
    inFlight.workBegan = now();
  }

  void transferEnd(const Construct &construct, const TransferEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    uint64_t ended = now();
    InFlight &flight = inFlight;
    Tally cost{1, event.size, ended - flight.workBegan};
    std::optional<WasteFinder::Outcome> outcome = waste_.afterCopy(event, flight.check);
    bool isUpload =
        event.sourceDevice == kHostDevice && event.purpose != TransferEvent::Purpose::Fill;
    bool isDownload = event.destinationDevice == kHostDevice;
    Site &site = siteOf(construct);
    const HostRange host = hostRangeOf(event);
    const char *name =
        flight.isDescriptor ? kDescriptorName : nameForUser(construct, host.begin, event.name);

    Locked locked(lock_);
    Costs &costs = site.costs;
    (isUpload ? costs.toDevice : isDownload ? costs.fromDevice : costs.onDevice) += cost;
    Variable &variable = sites_.variable(site, name, event.size);
    if (event.purpose == TransferEvent::Purpose::Data) {
      variable.uploads += isUpload;
      variable.downloads += isDownload;
    }
    if (outcome)
      variable[outcome->kind].add(outcome->verdict, cost);
    if (constexpr size_t kMostRanges = 16; outcome && outcome->verdict == Verdict::Wasted)
      variable.data.add(host, kMostRanges);
    if (findsWaste_ && !host.empty() && (isDownload || (outcome && outcome->restores)))
      sites_.uses.note(host, isDownload ? DataUse::CopiedBack : DataUse::Restored);
    if (isTracing_)
      trace_.add({Slice::Track::Queue,
                  isUpload     ? "to device"
                  : isDownload ? "from device"
                               : "on device",
                  site.quotedLabel, flight.workBegan, ended,
                  isDownload ? event.sourceDevice : event.destinationDevice, "bytes", event.size,
                  variable.quotedName});
  }

  void launchBegin(const Construct &construct, const LaunchEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    Site &site = siteOf(construct);
    {
      // Counted now, so that a kernel that crashes is in the table.
      Locked locked(lock_);
      ++site.costs.launches.count;
      Sites::nameAfterKernel(site, event.kernel.name());
    }
    inFlight.workBegan = now();
  }

  void launchEnd(const Construct &construct, const LaunchEvent &event) override {
    const InEvent inEvent;
    if (!inEvent)
      return;
    uint64_t ended = now();
    uint64_t kernelTime = event.nanoseconds.value_or(ended - inFlight.workBegan);
    Site &site = siteOf(construct);
    Locked locked(lock_);
    site.costs.launches.nanoseconds += kernelTime;
    site.costs += {.teams = event.teams, .threads = event.threads};
    trace_.add({Slice::Track::Queue,
                "kernel",
                site.quotedLabel,
                inFlight.workBegan,
                ended,
                construct.device,
                "device_ns",
                kernelTime,
                {},
                event.teams,
                event.threads});
  }

  void fatalError() override { finish("a fatal error"); }

  void finish(const char *ending);
  void start();

private:
  using Clock = std::chrono::steady_clock;

  uint64_t now() const { return std::chrono::nanoseconds(Clock::now() - began_).count(); }
  DeviceReader &readerOf(int32_t device) {
    return *devices_[device].load(std::memory_order_acquire);
  }
  Site &siteOf(const Construct &construct);
  Profile snapshot(const char *ending) FERRY_REQUIRES(lock_);
  void restartInChild() FERRY_REQUIRES(lock_);
  static void catchSignals();

  const bool isTracing_ = !settings().profileTrace.empty();
  /// The checker forbids the host to read device memory.
  const bool findsWaste_ =
      (settings().profile || !settings().profileJson.empty()) && !settings().check;
  Clock::time_point began_ = Clock::now();
  std::array<std::atomic<DeviceReader *>, DeviceList::kMostDevices> devices_{};
  WasteFinder waste_;
  /// A child that only runs another program gets no report, and no thread.
  std::atomic<bool> isIdleChild_{false};

  LastWordsLock lock_;
  Sites sites_ FERRY_GUARDED_BY(lock_);
  Trace trace_ FERRY_GUARDED_BY(lock_){settings().profileTrace};
  OutputFile saved_ FERRY_GUARDED_BY(lock_){settings().profileJson};
  bool isFinished_ FERRY_GUARDED_BY(lock_) = false;
};

Site &Profiler::siteOf(const Construct &construct) {
  if (inFlight.construct == &construct)
    return *inFlight.site;
  if (isIdleChild_.load(std::memory_order_relaxed) && isIdleChild_.exchange(false)) [[unlikely]]
    catchSignals();
  {
    Locked locked(lock_);
    if (Site *site = sites_.find(construct)) [[likely]]
      return *site;
  }
  auto [place, code] = Sites::placeOf(construct);
  Locked locked(lock_);
  return sites_.add(construct, std::move(place), std::move(code));
}

Profile Profiler::snapshot(const char *ending) {
  utsname machine{};
  uname(&machine);
  Profile profile{.run = validText(settings().profileRun),
                  .program = validText(program_invocation_short_name),
                  .host = validText(machine.nodename),
                  .process = static_cast<uint64_t>(getpid()),
                  .rank = jobPlace().rank,
                  .rankCount = jobPlace().rankCount,
                  .ending = ending,
                  .nanoseconds = now(),
                  .lines = sites_.lines()};
  for (const std::atomic<DeviceReader *> &slot : devices_)
    if (DeviceReader *reader = slot.load(std::memory_order_acquire)) {
      const DeviceProperties &device = reader->device().properties();
      std::string label = labelOf(device);
      profile.devices.push_back(
          device.isInProcess ? label : validText(format("{0} ({1})", label, device.name)));
    }
  return profile;
}

void Profiler::finish(const char *ending) {
  Locked locked(lock_);
  if (isIdleChild_ || std::exchange(isFinished_, true))
    return;
  // The files come first: stderr may be a pipe whose reader has gone.
  Profile profile = snapshot(ending);
  if (saved_.isWanted())
    saved_.append(saveProfile(profile));
  trace_.close();
  if (!settings().profile)
    return;
  printMessage(describeCosts(profile, Detail::Largest) +
               (findsWaste_ ? describeWaste(profile.lines, Detail::Largest)
                            : messageLine("waste", "not looked for while FERRY_CHECK is on")));
}

void Profiler::restartInChild() {
  began_ = Clock::now();
  isIdleChild_ = true;
  sites_.zeroTotals();
  trace_.restartInChild();
  saved_.takeOwnName();
}

void Profiler::catchSignals() {
  arrangeLastWords([](const char *ending) { immortal<Profiler>().finish(ending); });
}

void Profiler::start() {
  static constexpr auto kLock = []() FERRY_DYNAMIC_LOCKING {
    immortal<Profiler>().lock_.lock();
    immortal<Profiler>().waste_.lockForFork();
  };
  static constexpr auto kUnlock = []() FERRY_DYNAMIC_LOCKING {
    immortal<Profiler>().waste_.unlockAfterFork();
    immortal<Profiler>().lock_.unlock();
  };
  atFork(ForkStep::Profiler, kLock, kUnlock, []() FERRY_DYNAMIC_LOCKING {
    immortal<Profiler>().restartInChild();
    kUnlock();
  });
  atExit(ExitStep::Profile, [] {
    immortal<Profiler>().lock_.abandon();
    sayLastWords("exit");
  });
  catchSignals();
  activity::subscribe(*this);
}

} // namespace
} // namespace ferry::profile

void ferry::startProfiler() { immortal<profile::Profiler>().start(); }

// FERRY_RECORD: a listener that follows the device's blocks, and saves the launches that are asked
// for.
#include "activity/fortran_arrays.h"
#include "activity/stream.h"
#include "observers/observers.h"
#include "observers/record/selection.h"
#include "observers/record/snapshot.h"
#include "platform/lifetime.h"
#include "runtime/device_list.h"
#include "runtime/registry.h"
#include "support/message.h"
#include "support/output_file.h"
#include "support/rank.h"
#include "support/source_location.h"
#include "support/text.h"

#include "llvm/Support/FileSystem.h"

#include <condition_variable>

namespace ferry::record {
namespace {

using Clock = std::chrono::steady_clock;

/// A launch that is being recorded, from its begin to its end.
struct Taking {
  Taking(const Folder &folder, Device &device) : snapshot(folder, device, record) {}

  Record record;
  Snapshot snapshot;
  std::string path;
  Clock::time_point began;
};

/// What a forked child starts anew, as it does not have the other threads.
struct Traffic {
  std::mutex mutex;
  std::condition_variable changed;
  uint32_t inFlight = 0;
  uint32_t takings = 0;
  std::map<const Construct *, std::vector<DeviceAddress>> mapped;
  std::map<const Construct *, std::unique_ptr<Taking>> taken;
};

class Recorder final : public Listener {
public:
  explicit Recorder(const Recording &options)
      : options_(options), folder_(options.folder),
        report_(settings().recordReportFile.empty()
                    ? ""
                    : options.folder + "/" + settings().recordReportFile) {}

  bool needsCompletion() const override { return true; }
  bool timesKernels() const override { return true; }

  void itemResolved(const Construct &construct, const ItemEvent &event) override {
    if (event.phase != MapPhase::Enter || !event.mapping.device || !event.mapping.hasOwnStorage())
      return;
    const std::lock_guard locked(traffic().mutex);
    const MappingInfo &mapping = event.mapping;
    if (event.base && !mapping.range.contains(event.base))
      blocks_.noteBase(mapping.device, mapping.device + (event.base - mapping.range.begin));
    if (construct.kind == ConstructKind::Target)
      traffic().mapped[&construct].push_back(mapping.device);
  }

  void storageAcquired(const Construct &construct, const StorageEvent &event) override {
    const bool isGlobal = event.use == StorageEvent::Use::Global;
    // A global of one byte stands for a function. Associated memory has come from elsewhere.
    if (event.storage.size() <= (isGlobal ? 1 : 0) || event.use == StorageEvent::Use::Association ||
        (event.device == kHostDevice && event.kind == MemoryKind::Device))
      return;
    const std::lock_guard locked(traffic().mutex);
    blocks_.add(
        {isGlobal ? event.name : describeVariable(nameForUser(construct, event.host, event.name)),
         isGlobal, event.storage});
  }

  void storageReleasing(const Construct &, const StorageEvent &event) override {
    const std::unique_lock locked = awaitTakings();
    blocks_.forgetBases(event.storage);
    if (event.use != StorageEvent::Use::Association)
      blocks_.remove(event.storage.begin);
  }

  void transferBegin(const Construct &, const TransferEvent &) override {
    const std::unique_lock locked = awaitTakings();
    ++traffic().inFlight;
  }

  void transferEnd(const Construct &, const TransferEvent &) override {
    const std::lock_guard locked(traffic().mutex);
    --traffic().inFlight;
    traffic().changed.notify_all();
  }

  void launchBegin(const Construct &construct, const LaunchEvent &event) override {
    std::unique_lock locked = awaitTakings();
    auto mapped = traffic().mapped.extract(&construct);
    if (isWanted(construct, event)) {
      ++traffic().takings;
      locked.unlock();
      const llvm::StringRef image = Registry::instance().bytesOf(*event.kernel.image);
      locked.lock();
      const bool isAlone =
          traffic().changed.wait_for(locked, kLongestWait, [] { return traffic().inFlight == 0; });
      if (!isAlone)
        warn(format(
            "other work is running beside the recorded launch at {0}, so its replay may differ",
            placeOf(construct, event.kernel)));
      begin(construct, event, image, mapped ? mapped.mapped() : std::vector<DeviceAddress>());
    }
    ++traffic().inFlight;
  }

  void launchEnd(const Construct &construct, const LaunchEvent &event) override {
    const Clock::time_point ended = Clock::now();
    const std::lock_guard locked(traffic().mutex);
    --traffic().inFlight;
    if (auto taken = traffic().taken.extract(&construct)) {
      if (Taking *taking = taken.mapped().get())
        finish(*taking, event, ended);
      --traffic().takings;
    }
    traffic().changed.notify_all();
  }

  void warnIfNoneIsRecorded() const {
    const std::unique_lock locked(traffic().mutex, std::try_to_lock);
    if (const std::string why = locked ? selection_.whyNoneIsTaken() : ""; !why.empty())
      warn(why);
  }

private:
  /// Kernels may wait for each other, so nobody waits for one for good.
  static constexpr std::chrono::seconds kLongestWait{5};

  static Traffic &traffic() { return renewedInChild<Traffic>(); }

  /// A launch is recorded while nothing else changes a device's memory.
  static std::unique_lock<std::mutex> awaitTakings() {
    std::unique_lock locked(traffic().mutex);
    traffic().changed.wait_for(locked, kLongestWait, [] { return traffic().takings == 0; });
    return locked;
  }

  bool isWanted(const Construct &construct, const LaunchEvent &event) {
    return event.kernel.image && event.launch.abi != KernelAbi::Plain &&
           (!options_.device || std::cmp_equal(*options_.device, construct.device)) &&
           selection_.takes(construct, event.kernel);
  }

  void begin(const Construct &construct, const LaunchEvent &event, llvm::StringRef image,
             llvm::ArrayRef<DeviceAddress> mapped) {
    auto taking = std::make_unique<Taking>(folder_, event.device);
    taking->record = {.kernel = event.kernel.name(),
                      .place = placeOf(construct, event.kernel),
                      .program = program_invocation_short_name,
                      .rank = jobPlace().rank,
                      .launchNumber = settings().recordLaunch,
                      .deviceCount = DeviceList::count(),
                      .launch = event.launch,
                      .words = event.launch.words,
                      .mode = event.geometry.mode};
    auto save = [&] -> Error {
      // Finding a symbol changes nothing that a kernel can see.
      FERRY_TRY(taking->snapshot.saveBefore(const_cast<Image &>(*event.kernel.image), image,
                                            blocks_, mapped));
      // A kernel that crashes or hangs is one that the user wants to replay.
      return folder_.addRecord(taking->record).moveInto(taking->path);
    };
    if (!succeeds(save(), taking->record))
      taking.reset();
    else
      taking->began = Clock::now();
    traffic().taken[&construct] = std::move(taking);
  }

  void finish(Taking &taking, const LaunchEvent &event, Clock::time_point ended) {
    Record &record = taking.record;
    record.hasEnded = true;
    record.teams = event.teams;
    record.threads = event.threads;
    record.nanoseconds =
        event.nanoseconds.value_or(std::chrono::nanoseconds(ended - taking.began).count());
    if (!succeeds(taking.snapshot.saveAfter(), record) ||
        !succeeds(folder_.replaceRecord(taking.path, record), record))
      return;
    if (!record.hostMemory.empty())
      warn(format("the kernel at {0} can reach host memory, through {1}; that is not recorded",
                  record.place, record.hostMemory.front()));
    const std::string line = messageLine("record", format("{0}: launch {1} of {2}", record.place,
                                                          record.launchNumber, record.kernel));
    report_.append(line);
    if (options_.reports && !report_.isWanted())
      printMessage(line);
  }

  /// The program goes on in any case.
  static bool succeeds(Error error, const Record &record) {
    if (!error)
      return true;
    warn(format("the launch at {0} is not recorded: {1}", record.place,
                takeFailure(std::move(error)).message));
    return false;
  }

  const Recording options_;
  const Folder folder_;
  // The traffic's lock guards these.
  OutputFile report_;
  Blocks blocks_;
  Selection selection_;
};

} // namespace
} // namespace ferry::record

ferry::Error ferry::startRecorder(Recording options) {
  static constinit std::atomic<bool> isStarted{false};
  llvm::SmallString<128> folder(options.folder);
  FERRY_TRY(llvm::errorCodeToError(llvm::sys::fs::make_absolute(folder)));
  options.folder = folder.str();
  FERRY_TRY(record::Folder(options.folder).create());
  if (!isStarted.exchange(true)) {
    static auto &recorder = *new record::Recorder(options);
    activity::subscribe(recorder);
    atExit(ExitStep::Profile, [] { recorder.warnIfNoneIsRecorded(); });
  }
  return Error::success();
}

#include "observers/profile/waste_finder.h"

namespace ferry::profile {
namespace {

/// Scalars travel with their construct's other data, at no cost worth winning.
constexpr size_t kSmallestWatched = 64;
constexpr size_t kMostHistories = 65536;

// Chosen so that a run of LULESH takes under a tenth longer: see docs/profiling.md.
constexpr uint64_t kAllowance = uint64_t{128} << 20;
constexpr size_t kLeastCharge = 16UZ << 10;
constexpr uint8_t kCertainChecks = 3;
constexpr uint32_t kSampleOneIn = 32;

struct HostCopy {
  bool isUpload;
  int32_t device;
  HostRange host;
  DeviceAddress storage;

  explicit HostCopy(const TransferEvent &event)
      : isUpload(event.sourceDevice == kHostDevice),
        device(isUpload ? event.destinationDevice : event.sourceDevice),
        host(HostRange::ofSize(HostAddress(isUpload ? event.source : event.destination),
                               event.size)),
        storage(isUpload ? event.destination : event.source) {}

  std::tuple<int32_t, uintptr_t, size_t> key() const {
    return {device, host.begin.value(), host.size()};
  }
};

std::tuple<int32_t, uintptr_t, size_t> storageKey(const StorageEvent &event) {
  return {event.device, event.host.value(), event.storage.size()};
}

bool canChurn(const StorageEvent &event) {
  return event.use == StorageEvent::Use::User ||
         (event.use == StorageEvent::Use::Mapping && event.storage.size() >= kSmallestWatched);
}

} // namespace

History &WasteFinder::historyOf(const Key &key) {
  // Forgetting only loses evidence.
  if (histories_.size() >= kMostHistories && !histories_.contains(key))
    histories_.clear();
  return histories_[key];
}

bool WasteFinder::shouldCheck(Suspicion &suspicion, size_t size) {
  if (size_t charge = std::max(size, kLeastCharge); allowanceUsed_ + charge <= kAllowance) {
    allowanceUsed_ += charge;
    return true;
  }
  if (!suspicion.isRaised)
    return false;
  if (suspicion.checks == kCertainChecks)
    return dice_() % kSampleOneIn == 0;
  ++suspicion.checks;
  return true;
}

WasteFinder::Check WasteFinder::beforeCopy(const TransferEvent &event, DeviceReader &reader) {
  if (event.purpose != TransferEvent::Purpose::Data || event.size < kSmallestWatched ||
      event.rows.count > 1 ||
      (event.sourceDevice == kHostDevice) == (event.destinationDevice == kHostDevice))
    return {};
  HostCopy copy(event);
  {
    Locked locked(lock_);
    History &history = historyOf(copy.key());
    if (!history.glance)
      return {.isWatched = true};
    // Recycled memory often still holds the old bytes, but the program cannot count on that.
    bool hasSameStorage = history.storage == copy.storage && history.userFreesAtCopy == userFrees_;
    if (copy.isUpload && !hasSameStorage)
      return {history.hashAtRelease, true};
    if (!shouldCheck(copy.isUpload ? history.uploads : history.downloads, event.size))
      return {.isWatched = true};
  }
  if (copy.isUpload)
    return {reader.hashOf(DeviceRange::ofSize(copy.storage, event.size)), true};
  return {hashOf(copy.host), true};
}

std::optional<WasteFinder::Outcome> WasteFinder::afterCopy(const TransferEvent &event,
                                                           const Check &check) {
  if (!check.isWatched)
    return std::nullopt;
  HostCopy copy(event);
  uint64_t glance = glanceAt(copy.host);
  WasteKind kind = WasteKind::CopiedBack;
  {
    Locked locked(lock_);
    History &history = historyOf(copy.key());
    if (copy.isUpload)
      kind = history.wasLastUpload ? WasteKind::SentAgain : WasteKind::RoundTrip;
    bool looksSame = std::exchange(history.glance, glance) == glance;
    (copy.isUpload ? history.uploads : history.downloads).isRaised = looksSame;
    history.storage = copy.storage;
    history.userFreesAtCopy = userFrees_;
    history.hashAtRelease.reset();
    history.wasLastUpload = copy.isUpload;
    if (!looksSame)
      return std::nullopt;
  }
  if (!check.destinationHash)
    return Outcome{kind, Verdict::Unchecked};
  const uint64_t hash = hashOf(copy.host);
  if (hash == check.destinationHash || kind != WasteKind::SentAgain)
    return Outcome{kind, hash == check.destinationHash ? Verdict::Wasted : Verdict::Needed};
  Locked locked(lock_);
  return Outcome{kind, Verdict::Needed,
                 std::exchange(historyOf(copy.key()).hashOfLastUpload, hash) == hash};
}

bool WasteFinder::repeatsFreed(const StorageEvent &event) {
  if (!canChurn(event))
    return false;
  Locked locked(lock_);
  auto found = histories_.find(storageKey(event));
  return found != histories_.end() && std::exchange(found->second.wasFreed, false);
}

void WasteFinder::releasing(const StorageEvent &event, DeviceReader &reader) {
  bool isUsers = event.use == StorageEvent::Use::User;
  if (event.use == StorageEvent::Use::Private ||
      (!isUsers && event.storage.size() < kSmallestWatched))
    return;
  llvm::SmallVector<std::pair<Key, DeviceRange>, 2> toHash;
  {
    Locked locked(lock_);
    userFrees_ += isUsers;
    if (canChurn(event))
      historyOf(storageKey(event)).wasFreed = true;
    auto first = histories_.lower_bound({event.device, event.host.value(), 0});
    Key end{event.device, event.host.value() + event.storage.size(), 0};
    for (auto each = first; !isUsers && each != histories_.end() && each->first < end; ++each) {
      History &history = each->second;
      history.hashAtRelease.reset();
      auto copied =
          DeviceRange::ofSize(std::exchange(history.storage, {}), std::get<2>(each->first));
      if (event.use == StorageEvent::Use::Mapping && event.storage.contains(copied) &&
          shouldCheck(history.uploads, copied.size()))
        toHash.emplace_back(each->first, copied);
    }
  }
  for (const auto &[key, copied] : toHash) {
    std::optional<uint64_t> hash = reader.hashOf(copied);
    Locked locked(lock_);
    historyOf(key).hashAtRelease = hash;
  }
}

} // namespace ferry::profile

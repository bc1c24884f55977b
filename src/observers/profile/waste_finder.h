// Decides whether a copy was wasted: it was, if its destination held the same bytes already. For
// an upload to new storage, that is what the range's last storage held when it was freed. So data
// that a kernel overwrote, and that the host sends again, is not waste.
//
// Hashing costs as much as copying. So a glance rules out most changed data, and after a first
// allowance only a sample of the rest is hashed. Thread-safe; it hashes with no lock held.
#pragma once

#include "activity/listener.h"
#include "observers/profile/contents.h"
#include "observers/profile/sites.h"

#include "absl/container/btree_map.h"

#include <random>

namespace ferry::profile {

struct Suspicion {
  bool isRaised = false; ///< The last copy looked unchanged.
  uint8_t checks = 0;
};

/// What is remembered of one host range on one device.
struct History {
  /// Where the last copy went or came from. Null once that storage is gone.
  DeviceAddress storage;
  uint64_t userFreesAtCopy = 0;
  std::optional<uint64_t> glance;
  std::optional<uint64_t> hashAtRelease;
  Suspicion uploads, downloads;
  std::optional<uint64_t> hashOfLastUpload;
  bool wasLastUpload = false;
  bool wasFreed = false;
};

// NOLINTNEXTLINE(bugprone-random-generator-seed): the same run gives the same report.
class WasteFinder {
public:
  /// What beforeCopy learnt, for afterCopy.
  struct Check {
    std::optional<uint64_t> destinationHash;
    bool isWatched = false;
  };
  struct Outcome {
    WasteKind kind;
    Verdict verdict;
    /// The host has sent what it sent last time, over what a kernel had made of it.
    bool restores = false;
  };

  Check beforeCopy(const TransferEvent &event, DeviceReader &reader);
  std::optional<Outcome> afterCopy(const TransferEvent &event, const Check &check);

  /// Whether the same host range, or a block of the program's of this size, was freed before.
  bool repeatsFreed(const StorageEvent &event);
  void releasing(const StorageEvent &event, DeviceReader &reader);

  void lockForFork() FERRY_ACQUIRE(lock_) { lock_.lock(); }
  void unlockAfterFork() FERRY_RELEASE(lock_) { lock_.unlock(); }

private:
  /// The device, the host address (0 for the program's own blocks) and the size.
  using Key = std::tuple<int32_t, uintptr_t, size_t>;

  History &historyOf(const Key &key) FERRY_REQUIRES(lock_);
  bool shouldCheck(Suspicion &suspicion, size_t size) FERRY_REQUIRES(lock_);

  SpinLock lock_;
  absl::btree_map<Key, History> histories_ FERRY_GUARDED_BY(lock_);
  uint64_t userFrees_ FERRY_GUARDED_BY(lock_) = 0;
  uint64_t allowanceUsed_ FERRY_GUARDED_BY(lock_) = 0;
  /// A fixed stride could fall in step with the program's loop.
  std::minstd_rand dice_ FERRY_GUARDED_BY(lock_);
};

} // namespace ferry::profile

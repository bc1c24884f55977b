// A listener that looks for mapping mistakes. docs/debugging.md says what it finds.
//
// Cheap checks run always. Those that cost as much as a kernel or more run on a source line's first
// launches and then ever more seldom, within an allowance of time. One lock guards all its state;
// it is also taken by the fault handler, since the checker itself touches no protected memory.
#pragma once

#include "observers/check/guarded_memory.h"
#include "observers/check/rehearsal.h"
#include "observers/check/watch.h"

#include "llvm/ADT/DenseSet.h"

#include <chrono>
#include <thread>

namespace ferry::check {

class Checker final : public Listener {
public:
  bool needsCompletion() const override { return true; }

  // checker.cpp
  void deviceStarted(int32_t number, Device &device) override;
  void imageLoaded(const ImageEvent &event) override;
  void constructBegin(const Construct &construct) override;
  void libraryUnloading(HostRange module) override;
  void hostAccessPromised(HostRange range) override;
  /// Returns whether there were errors.
  bool finish();
  void lockForFork();
  void unlockAfterFork(bool isChild);

  // storage_checks.cpp
  void storageAcquired(const Construct &construct, const StorageEvent &event) override;
  void storageReleasing(const Construct &construct, const StorageEvent &event) override;
  void freeRefused(const Construct &construct, DeviceAddress address, llvm::StringRef why) override;
  void onHostFree(HostRange memory, const void *returnAddress);

  // data_checks.cpp
  void itemResolved(const Construct &construct, const ItemEvent &event) override;
  void hostCopying(const Construct &construct, HostRange to, HostRange from) override;
  void transferBegin(const Construct &construct, const TransferEvent &event) override;
  void transferEnd(const Construct &construct, const TransferEvent &event) override;

  // kernel_checks.cpp
  void launchBegin(const Construct &construct, const LaunchEvent &event) override;
  void launchEnd(const Construct &construct, const LaunchEvent &event) override;

  // fault_checks.cpp
  void addressExposed(int32_t device, DeviceAddress address) override;
  FaultAction onFault(const Fault &fault);
  void afterStep();

private:
  using Clock = std::chrono::steady_clock;

  /// A region, from its beginning to the end of its kernel.
  struct Region {
    KernelSite kernel;
    bool isRunning = false;
    std::thread::id thread = std::this_thread::get_id();
    std::vector<DeviceAddress> mapped;
    /// The pointers that it captured and that match no mapping.
    std::map<uint64_t, const std::string *> unmapped;
  };

  /// Holds the lock, and marks the thread so that the hooks leave it alone.
  class Inside {
  public:
    explicit Inside(Checker &checker);
    ~Inside();
    Inside(const Inside &) = delete;
    Inside &operator=(const Inside &) = delete;
    static bool isThisThread();

  private:
    Checker &checker_;
  };

  /// Whether a costly check of `key` should run this time.
  bool isDue(const void *site, const void *subject = nullptr);
  bool sharesHostMemory(int32_t device) const;

  /// Exposed memory is sealed whenever no kernel or transfer is running, so that the host faults.
  void expose(Holding &holding);
  void unseal(Holding &holding);
  void sealIfIdle();
  void stopWatching() { spent_ += watch_.stop(); }

  void beginWork() { ++busy_, ++busyOnThisThread_; }
  void endWork() { --busy_, --busyOnThisThread_; }
  void forgetOtherThreads();

  void reportLeaks();
  void checkDroppedResults(Holding &holding);
  void checkSkippedUpload(const Site &site, const ItemEvent &event, Holding &holding);
  Holding *checkUserRange(const Site &site, int32_t device, DeviceRange range, bool writes);
  void checkDownload(const Site &site, const Holding &holding, DeviceRange part);

  std::vector<Holding *> holdingsOf(const Region &region, const Launch &launch);
  std::vector<Suspect> findSuspects(const Region &region, const LaunchEvent &event);
  void checkHostPointers(const Construct &construct, const LaunchEvent &event);
  void reportSuspect(const KernelSite &kernel, const Suspect &suspect, bool isFollowed);
  void reportUseAfterFree(const std::string &who, const char *verb, const Holding &freed,
                          DeviceAddress address);
  void reportCrash(const Fault &fault);

  Mutex mutex_;
  Findings findings_;
  GuardedMemory memory_;
  Inventory inventory_;
  Watch watch_{inventory_, findings_};

  std::map<int32_t, Device *> devices_;
  std::map<const Construct *, Region> regions_;
  /// Kernels and transfers in flight.
  size_t busy_ = 0;
  static inline constinit thread_local size_t busyOnThisThread_ = 0;
  std::vector<DeviceAddress> unsealed_;
  /// New mappings under use_device_ptr, between the item and its storage.
  llvm::DenseSet<uint64_t> exposedOnCreation_;
  /// Pointers that kernels have sent back, such as those of the device's own malloc.
  llvm::DenseSet<uint64_t> devicePointers_;
  std::vector<HostRange> promised_;

  struct Schedule {
    uint64_t calls = 0;
    uint64_t next = 0;
  };
  llvm::DenseMap<std::pair<const void *, const void *>, Schedule> schedules_;
  Clock::time_point start_ = Clock::now();
  Clock::duration spent_{};
  std::atomic<bool> areHooksCurrent_{false};
  bool isForkedChild_ = false;
};

} // namespace ferry::check

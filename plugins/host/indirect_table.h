// Translates host function pointers for the kernels of one CPU device, across all its images.
// Thread-safe. Lookups are on the path of every virtual call, so they write nothing: they retry if
// the table changed under them, and its storage is never freed.
#pragma once

#include "plugins/common/image.h"
#include "support/lock.h"

#include <deque>
#include <map>

namespace ferry::host {

class IndirectTable {
public:
  void add(const Image *owner, llvm::ArrayRef<IndirectFunction> functions);
  void remove(const Image *owner);

  /// The device's version of `function`, or `function` itself if it has none.
  void *translate(void *function) const;

private:
  struct Slot {
    std::atomic<uintptr_t> host{UINTPTR_MAX};
    std::atomic<uintptr_t> device{0};
  };
  /// Sorted by host address, with the unused slots last.
  using Slots = std::vector<Slot>;

  void publish() FERRY_REQUIRES(mutex_);

  Mutex mutex_;
  std::map<const Image *, std::vector<IndirectFunction>> byOwner_ FERRY_GUARDED_BY(mutex_);
  /// Each is at least twice as large as the one before, and the last is in use.
  std::deque<Slots> storage_ FERRY_GUARDED_BY(mutex_);
  std::atomic<const Slots *> slots_{nullptr};
  /// Odd while the slots are being written.
  std::atomic<uint64_t> version_{0};
};

IndirectTable &indirectTable(uint32_t deviceIndex);

} // namespace ferry::host

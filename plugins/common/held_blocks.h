// Keeps a freed block from reuse while work that the program queued itself may still use it.
//
// CUDA's own free waits for the device, so programs free or unmap memory right after giving its
// address to a library such as cuBLAS. The cache has to wait as well, but only for blocks whose
// address the program has held, or could reach through pointers attached in those. A wait stalls
// the device's pipeline, so small blocks gather and share one.
// Thread-safe. Its lock is taken before an allocator's.
#pragma once

#include "plugins/common/allocator.h"

#include "absl/container/btree_map.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SmallVector.h"

namespace ferry {

class HeldBlocks final : private BlockWatcher {
public:
  /// Waits for all work that the program has queued so far. False if that cannot be done now.
  using AwaitProgram = llvm::unique_function<bool()>;

  /// `mapped` gives the storage of mappings.
  HeldBlocks(Allocator &mapped, AwaitProgram awaitProgram);

  /// The program has learnt this address of mapped data.
  void noteHeld(DeviceAddress address);
  /// The pointer at `cell` now leads to `target`. Both are mapped.
  void notePointer(DeviceAddress cell, DeviceAddress target);

  /// Removes `users` from a block that the program has held, once its work so far is complete.
  void release(Allocator &allocator, Block block, size_t size, uint32_t users = 1);
  /// Waits now, and releases all such blocks.
  void settle();

private:
  static constexpr size_t kMostWaiting = 64;
  struct Waiting {
    Allocator *allocator;
    Block block;
    uint32_t users;
  };
  using WaitingList = llvm::SmallVector<Waiting, kMostWaiting>;
  using Pointers = absl::btree_map<DeviceAddress, DeviceAddress>;
  using Addresses = llvm::SmallVector<DeviceAddress>;

  void lastUserLeft(Block block, DeviceRange range) override;
  void holdAll(Addresses addresses) FERRY_REQUIRES(mutex_);

  Allocator &mapped_;
  AwaitProgram awaitProgram_;
  const uint64_t mostWaitingBytes_;

  Mutex mutex_;
  /// Where the held blocks of mappings begin.
  llvm::DenseSet<uintptr_t> held_ FERRY_GUARDED_BY(mutex_);
  /// From cell to target, for the cells in blocks that are not held yet.
  Pointers pointers_ FERRY_GUARDED_BY(mutex_);
  /// Globals and other storage that is not the allocator's count as one block.
  Pointers outsidePointers_ FERRY_GUARDED_BY(mutex_);
  bool isOutsideHeld_ FERRY_GUARDED_BY(mutex_) = false;

  SpinLock waitingLock_;
  WaitingList waiting_ FERRY_GUARDED_BY(waitingLock_);
  uint64_t waitingBytes_ FERRY_GUARDED_BY(waitingLock_) = 0;
};

} // namespace ferry

#include "plugins/common/held_blocks.h"

#include "support/settings.h"

namespace ferry {

// The sweeper leaves waiting blocks alone: a wait at a moment that the program did not choose could
// break its capture of a graph. So they have to be few.
HeldBlocks::HeldBlocks(Allocator &mapped, AwaitProgram awaitProgram)
    : mapped_(mapped), awaitProgram_(std::move(awaitProgram)),
      mostWaitingBytes_(
          std::min({CacheBudget::kAlwaysAllowed, settings().cacheLimit.value_or(UINT64_MAX),
                    settings().poolThreshold.value_or(UINT64_MAX)})) {
  mapped_.setWatcher(*this);
}

void HeldBlocks::noteHeld(DeviceAddress address) {
  Locked locked(mutex_);
  if (mapped_.watch(address))
    return holdAll({address});
  isOutsideHeld_ = true;
  holdAll(Addresses(llvm::make_second_range(outsidePointers_)));
  outsidePointers_.clear();
}

void HeldBlocks::notePointer(DeviceAddress cell, DeviceAddress target) {
  Locked locked(mutex_);
  std::optional<DeviceRange> block = mapped_.watch(cell);
  if (block ? held_.contains(block->begin.value()) : isOutsideHeld_)
    holdAll({target});
  else
    (block ? pointers_ : outsidePointers_).insert_or_assign(cell, target);
}

/// A target may have been unmapped since. At worst, the block that is there now waits for nothing.
void HeldBlocks::holdAll(Addresses addresses) {
  while (!addresses.empty()) {
    std::optional<DeviceRange> block = mapped_.watch(addresses.pop_back_val());
    if (!block || !held_.insert(block->begin.value()).second)
      continue;
    auto first = pointers_.lower_bound(block->begin), last = pointers_.lower_bound(block->end);
    llvm::append_range(addresses, llvm::make_second_range(llvm::make_range(first, last)));
    pointers_.erase(first, last);
  }
}

void HeldBlocks::lastUserLeft(Block block, DeviceRange range) {
  bool isHeld = false;
  {
    Locked locked(mutex_);
    isHeld = held_.erase(range.begin.value());
    pointers_.erase(pointers_.lower_bound(range.begin), pointers_.lower_bound(range.end));
  }
  if (isHeld)
    release(mapped_, block, range.size(), Allocator::kWatcher);
  else
    mapped_.release(block, Allocator::kWatcher);
}

void HeldBlocks::release(Allocator &allocator, Block block, size_t size, uint32_t users) {
  {
    Locked locked(waitingLock_);
    waiting_.push_back({&allocator, block, users});
    waitingBytes_ += size;
    if (waiting_.size() < kMostWaiting && waitingBytes_ <= mostWaitingBytes_)
      return;
  }
  settle();
}

void HeldBlocks::settle() {
  WaitingList due;
  uint64_t bytes = 0;
  {
    Locked locked(waitingLock_);
    due.swap(waiting_);
    std::swap(bytes, waitingBytes_);
  }
  if (due.empty())
    return;
  if (awaitProgram_()) {
    for (const Waiting &each : due)
      each.allocator->release(each.block, each.users);
    return;
  }
  Locked locked(waitingLock_);
  waiting_.append(due);
  waitingBytes_ += bytes;
}

} // namespace ferry

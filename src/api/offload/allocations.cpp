#include "api/offload/allocations.h"

namespace ferry::ol {
namespace {

/// By ol_alloc_type_t.
constexpr std::array kMemoryKinds{MemoryKind::Host, MemoryKind::Device, MemoryKind::Shared};

struct HeldBack {
  UserAllocation block;
  std::vector<std::shared_ptr<Milestone>> until;
};
struct HeldBackList {
  SpinLock lock;
  std::deque<HeldBack> oldestFirst FERRY_GUARDED_BY(lock);
};
constinit std::atomic<bool> holdsBack{false};

enum class Patience : uint8_t { OnlyUnused, WaitForAll };

/// A queue that has failed runs nothing more.
bool isPassed(const std::shared_ptr<Milestone> &milestone) {
  return llvm::expectedToOptional(milestone->poll()).value_or(true);
}

void releaseHeldBack(Patience patience) {
  auto &list = immortal<HeldBackList>();
  while (true) {
    HeldBack oldest;
    {
      Locked locked(list.lock);
      holdsBack = !list.oldestFirst.empty();
      if (!holdsBack)
        return;
      oldest = std::move(list.oldestFirst.front());
      list.oldestFirst.pop_front();
    }
    if (patience == Patience::OnlyUnused && !llvm::all_of(oldest.until, isPassed)) {
      Locked locked(list.lock);
      list.oldestFirst.push_front(std::move(oldest));
      holdsBack = true;
      return;
    }
    for (const std::shared_ptr<Milestone> &milestone : oldest.until)
      llvm::consumeError(milestone->wait());
    oldest.block.release();
  }
}

[[gnu::cold]] Error refuseFree(DeviceAddress address, const UserAllocation &around) {
  if (around)
    return apiError(OL_ERRC_INVALID_ARGUMENT, "{0} is {1} bytes inside the block at {2}",
                    hex(address), address - around.range.begin, hex(around.range.begin));
  return apiError(OL_ERRC_INVALID_ARGUMENT,
                  "{0} did not come from olMemAlloc, or has been freed already", hex(address));
}

Error allocate(ListedDevice &listed, ol_alloc_type_t type, Positive size, size_t alignment,
               Required<void **> out) {
  FERRY_TRY(listed.device.start());
  releaseUnusedBlocks();
  UserAllocation made{
      .device = &listed.device, .owner = &listed, .kind = kMemoryKinds[type], .api = UserApi::Ol};
  if (Error error = userAllocations().allocate(made, size.value, alignment)) [[unlikely]] {
    if (!holdsBack)
      return error;
    llvm::consumeError(std::move(error));
    releaseHeldBack(Patience::WaitForAll);
    FERRY_TRY(userAllocations().allocate(made, size.value, alignment));
  }
  *out.value = made.range.begin.pointer();
  return Error::success();
}

} // namespace

void releaseUnusedBlocks() {
  if (holdsBack.load(std::memory_order_relaxed)) [[unlikely]]
    releaseHeldBack(Patience::OnlyUnused);
}

std::vector<UserAllocation> removeAllBlocks() {
  std::vector<UserAllocation> all = userAllocations().list(UserApi::Ol);
  for (const UserAllocation &each : all)
    userAllocations().findOfOl(each.range.begin, [](auto &) { return true; });
  return all;
}

Error olMemAlloc(ListedDevice &listed, ol_alloc_type_t type, Positive size, Required<void **> out) {
  return allocate(listed, type, size, 1, out);
}

Error olMemAllocAligned(ListedDevice &listed, ol_alloc_type_t type, Positive size, size_t alignment,
                        Required<void **> out) {
  if (!std::has_single_bit(alignment))
    return apiError(OL_ERRC_INVALID_ARGUMENT, "`Alignment` is {0}, which is no power of two",
                    alignment);
  return allocate(listed, type, size, alignment, out);
}

Error olMemFree(Required<void *> pointer) {
  DeviceAddress address(pointer.value);
  auto startsThere = [&](const UserAllocation &found) { return found.range.begin == address; };
  UserAllocation freed = userAllocations().findOfOl(address, startsThere);
  if (!startsThere(freed)) [[unlikely]]
    return refuseFree(address, freed);
  releaseUnusedBlocks();
  std::vector<std::shared_ptr<Milestone>> milestones = OrderedQueue::markBusyQueues();
  if (milestones.empty()) {
    freed.release();
    return Error::success();
  }
  auto &list = immortal<HeldBackList>();
  Locked locked(list.lock);
  list.oldestFirst.push_back({freed, std::move(milestones)});
  holdsBack = true;
  return Error::success();
}

Expected<Info> memoryInfo(Required<const void *> pointer, ol_mem_info_t property) {
  DeviceAddress address(pointer.value);
  UserAllocation owned = userAllocations().findOfOl(address);
  if (!owned)
    return apiError(OL_ERRC_NOT_FOUND, "{0} is in no block from olMemAlloc", hex(address));
  switch (property) {
  case OL_MEM_INFO_DEVICE:
    return valueInfo(ownerOf(owned)->handle);
  case OL_MEM_INFO_BASE:
    return valueInfo(owned.range.begin.pointer());
  case OL_MEM_INFO_SIZE:
    return valueInfo(owned.range.size());
  default:
    return valueInfo(ol_alloc_type_t(llvm::find(kMemoryKinds, owned.kind) - kMemoryKinds.begin()));
  }
}

} // namespace ferry::ol

// The ol* functions that make, free and describe blocks of memory. Thread-safe.
//
// Blocks come from the devices' caching allocators, which hand a freed one out again at once. So a
// block that is freed while queues are busy is held back until their work so far is complete.
#pragma once

#include "api/offload/ordered_queue.h"
#include "runtime/user_allocations.h"

namespace ferry::ol {

inline ListedDevice *ownerOf(const UserAllocation &allocation) {
  return static_cast<ListedDevice *>(allocation.owner);
}

/// Releases the held-back blocks that no queue can be using any more.
void releaseUnusedBlocks();
/// Takes every block of this API out of the registry, for the caller to release.
std::vector<UserAllocation> removeAllBlocks();

Expected<Info> memoryInfo(Required<const void *> pointer, ol_mem_info_t property);

Error olMemAlloc(ListedDevice &listed, ol_alloc_type_t type, Positive size, Required<void **> out);
Error olMemAllocAligned(ListedDevice &listed, ol_alloc_type_t type, Positive size, size_t alignment,
                        Required<void **> out);
Error olMemFree(Required<void *> pointer);
inline constexpr auto olGetMemInfo = InfoPair<memoryInfo>::value;
inline constexpr auto olGetMemInfoSize = InfoPair<memoryInfo>::size;

} // namespace ferry::ol

#include "observers/check/host_blocks.h"

#include "platform/lifetime.h"
#include "platform/module.h"
#include "platform/sandbox.h"
#include "support/lock.h"

#include "absl/container/btree_map.h"
#include "llvm/ADT/StringSwitch.h"

#include <ext/malloc_allocator.h>
#include <malloc.h>
#include <sys/mman.h>

namespace ferry::check {
namespace {

constinit void (*freeListener)(HostRange, const void *) = nullptr;

/// Threads mostly have arenas of their own, which lie 64 MiB apart.
struct alignas(kCacheLineSize) Shard {
  SpinLock lock;
  /// A shared C++ library's operator new would come back here, with the lock held.
  absl::btree_map<HostAddress, HostBlock, std::less<>,
                  __gnu_cxx::malloc_allocator<std::pair<const HostAddress, HostBlock>>>
      byBegin FERRY_GUARDED_BY(lock);

  auto firstOver(HostRange range) FERRY_REQUIRES(lock) {
    auto found = byBegin.upper_bound(range.begin);
    if (found != byBegin.begin() && std::prev(found)->second.memory.end > range.begin)
      --found;
    return found != byBegin.end() && found->first < range.end ? found : byBegin.end();
  }
};
using Shards = std::array<Shard, 16>;

Shard &shardOf(const void *block) {
  return renewedInChild<Shards>()[(HostAddress(block).value() >> 26) % std::tuple_size_v<Shards>];
}

void *noteAllocated(void *block, size_t size, const void *returnAddress) {
  if (!block || size == 0 || sandbox::isCopy())
    return block;
  const auto memory = HostRange::ofSize(HostAddress(block), size);
  Shard &shard = shardOf(block);
  Locked locked(shard.lock);
  // Code that is not redirected has freed these.
  for (auto old = shard.firstOver(memory); old != shard.byBegin.end();
       old = shard.firstOver(memory))
    shard.byBegin.erase(old);
  shard.byBegin[memory.begin] = {memory, returnAddress};
  return block;
}

HostRange forget(void *block) {
  if (!block)
    return {};
  if (Shard &shard = shardOf(block); !sandbox::isCopy()) {
    Locked locked(shard.lock);
    shard.byBegin.erase(HostAddress(block));
  }
  return HostRange::ofSize(HostAddress(block), malloc_usable_size(block));
}

void *onMalloc(size_t size) {
  return noteAllocated(std::malloc(size), size, __builtin_return_address(0));
}

void *onCalloc(size_t count, size_t size) {
  return noteAllocated(std::calloc(count, size), count * size, __builtin_return_address(0));
}

template <auto Allocate> void *onAligned(size_t alignment, size_t size) {
  return noteAllocated(Allocate(alignment, size), size, __builtin_return_address(0));
}

int onPosixMemalign(void **block, size_t alignment, size_t size) {
  const int error = posix_memalign(block, alignment, size);
  noteAllocated(error == 0 ? *block : nullptr, size, __builtin_return_address(0));
  return error;
}

void onFree(void *block) {
  freeListener(forget(block), __builtin_return_address(0));
  std::free(block);
}

void *onRealloc(void *block, size_t size) {
  const HostRange before = forget(block);
  if (sandbox::isCopy())
    freeListener(before, nullptr);
  void *moved = std::realloc(block, size);
  if (moved && HostAddress(moved) != before.begin)
    freeListener(before, __builtin_return_address(0));
  return noteAllocated(moved, size, __builtin_return_address(0));
}

int onMunmap(void *begin, size_t size) {
  freeListener(HostRange::ofSize(HostAddress(begin), size), __builtin_return_address(0));
  return munmap(begin, size);
}

} // namespace

void watchHostBlocks(void (*onFree)(HostRange, const void *)) {
  renewedInChild<Shards>();
  // The size of a block is known only if one allocator supplies both functions.
  if (moduleOf(reinterpret_cast<void *>(std::free)).memory ==
      moduleOf(reinterpret_cast<void *>(malloc_usable_size)).memory)
    freeListener = onFree;
}

// The C++ library's operator delete jumps to free, so the return address is the program's.
void *heapHookFor(llvm::StringRef name) {
  auto hook = [](auto *function) { return reinterpret_cast<void *>(function); };
  return llvm::StringSwitch<void *>(freeListener ? name : "")
      .Case("malloc", hook(onMalloc))
      .Case("calloc", hook(onCalloc))
      .Case("aligned_alloc", hook(&onAligned<aligned_alloc>))
      .Case("memalign", hook(&onAligned<memalign>))
      .Case("posix_memalign", hook(onPosixMemalign))
      .Case("free", hook(onFree))
      .Case("realloc", hook(onRealloc))
      .Case("munmap", hook(onMunmap))
      .Default(nullptr);
}

std::optional<HostBlock> hostBlockOver(HostRange range) {
  std::optional<HostBlock> lowest;
  for (Shard &shard : renewedInChild<Shards>()) {
    Locked locked(shard.lock);
    if (auto found = shard.firstOver(range);
        found != shard.byBegin.end() && (!lowest || found->first < lowest->memory.begin))
      lowest = found->second;
  }
  return lowest;
}

} // namespace ferry::check

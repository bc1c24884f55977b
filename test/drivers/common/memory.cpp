#include "test/drivers/common/memory.h"

#include "test/drivers/common/latency_model.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>
#include <memory>
#include <sys/mman.h>

namespace ferry::fake {
namespace {

constexpr unsigned char kRedZoneByte = 0xCB;
// Poisoning all of a huge block would make its pages real, so only its ends are poisoned.
constexpr size_t kPoisonedEndBytes = 1 << 20;
// From here on, page faults would take most of the time of a copy.
constexpr size_t kHugeBlockBytes = 256 << 20;
constexpr size_t kHugePageSize = 2 << 20;
constexpr size_t kQuarantinedBlocks = 64;
// Guard pages split the address space into regions, of which Linux allows about 65,000.
constexpr size_t kMaxBlocksWithGuards = 8192;

// One protection key per device, if the processor has them.
struct Keys {
  Keys() {
    for (int &key : ofDevice)
      usable = usable && (key = pkey_alloc(0, PKEY_DISABLE_ACCESS)) >= 0;
  }
  bool usable = settings().protectWithKeys;
  int ofDevice[kMaxDevices] = {};
};

struct Heap {
  std::map<const char *, std::unique_ptr<Block>> blocks;
  std::deque<std::span<char>> quarantine;
  size_t usedBytes[kMaxDevices] = {};
  int openScopes = 0;
};

thread_local DeviceSet threadAccess;

char *alignUp(char *address, size_t alignment) {
  return address + (-uintptr_t(address) & (alignment - 1));
}

bool spanHolds(std::span<char> range, const void *address) {
  return uintptr_t(address) - uintptr_t(range.data()) < range.size();
}

std::span<char> innerPages(const Block &block) {
  char *first = block.begin - uintptr_t(block.begin) % kPageSize;
  return {first, alignUp(block.begin + block.size, kPageSize)};
}

void setAllGuardedPages(int protection) {
  for (auto &[begin, block] : global<Heap>().blocks)
    if (!block->guarded.empty())
      mprotect(block->guarded.data(), block->guarded.size(), protection);
}

// Keeps the counts of live objects and used bytes.
void account(const Block &block, long change) {
  if (block.kind == Memory::Image)
    return;
  bool isRegistration = block.kind == Memory::Registered || block.kind == Memory::Alias;
  count(isRegistration                 ? Counter::Registrations
        : block.kind == Memory::Pinned ? Counter::HostBlocks
                                       : Counter::DeviceBlocks,
        change);
  if (block.kind == Memory::Device)
    global<Heap>().usedBytes[block.device] += size_t(change) * block.size;
}

Block *listBlock(const Block &block) {
  account(block, +1);
  return (global<Heap>().blocks[block.begin] = std::make_unique<Block>(block)).get();
}

// Gives back the addresses that were taken only to find an aligned start.
void trimMapping(Block &block) {
  std::span<char> pages = innerPages(block);
  std::span<char> kept(pages.data() - kPageSize, pages.size() + 2 * kPageSize);
  munmap(block.mapping.data(), kept.begin() - block.mapping.begin());
  munmap(kept.data() + kept.size(), block.mapping.end() - kept.end());
  block.mapping = kept;
}

Block *mapBlock(Memory kind, int device, size_t size, size_t alignment) {
  if (size > settings().memoryBytes && size > (size_t(1) << 36))
    return nullptr;
  size_t length = llvm::alignTo(size + alignment, kPageSize) + 2 * kPageSize;
  void *base = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED)
    return nullptr;
  char *first = static_cast<char *>(base) + kPageSize;
  char *begin = alignment < kPageSize ? first + alignment : alignUp(first, alignment);
  Block block{kind, device, begin, size, only(device)};
  block.mapping = {static_cast<char *>(base), length};
  if (alignment >= kHugePageSize)
    trimMapping(block);
  if (kind == Memory::Alias)
    return listBlock(block);

  std::span<char> pages = innerPages(block);
  block.usable = global<Heap>().blocks.size() < kMaxBlocksWithGuards ? pages : block.mapping;
  if (mprotect(block.usable.data(), block.usable.size(), PROT_READ | PROT_WRITE) != 0) {
    munmap(base, length);
    return nullptr;
  }
  if (size >= kHugeBlockBytes)
    madvise(block.usable.data(), block.usable.size(), MADV_HUGEPAGE);
  if (!isIdle()) {
    std::fill(pages.data(), begin, kRedZoneByte);
    std::fill(begin + size, pages.data() + pages.size(), kRedZoneByte);
  }
  return listBlock(block);
}

} // namespace

Block *allocate(Memory kind, int device, size_t size, size_t alignment) {
  model::chargeAllocation(kind, size);
  if (kind == Memory::Device && size > freeDeviceBytes(device))
    return nullptr;
  if (kind == Memory::Device && size >= kHugePageSize)
    alignment = kHugePageSize;
  Block *block = mapBlock(kind, device, size, alignment);
  if (!block || kind == Memory::Alias || isIdle())
    return block;
  size_t end = std::min(size, kPoisonedEndBytes);
  memset(block->begin, kPoison, end);
  memset(block->begin + size - end, kPoison, end);
  if (block->isOnDevice())
    guardPages(*block, block->usable);
  return block;
}

Block *registerRange(char *begin, size_t size, int device) {
  Block *block = listBlock({Memory::Registered, device, begin, size, only(device)});
  model::chargeAllocation(Memory::Registered, size);
  return block;
}

Block *placeInPages(int device, std::span<char> pages) {
  Block *block = listBlock({Memory::Device, device, pages.data(), pages.size(), only(device)});
  block->mapping = block->usable = pages;
  mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
  guardPages(*block, pages);
  return block;
}

Block *allocateOpenImage(int device, size_t size, size_t alignment) {
  return mapBlock(Memory::Image, device, size, alignment);
}

void guardPages(Block &block, std::span<char> pages) {
  block.guarded = pages;
  if (const Keys &keys = global<Keys>(); keys.usable)
    pkey_mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE, keys.ofDevice[block.device]);
  else if (global<Heap>().openScopes == 0)
    mprotect(pages.data(), pages.size(), PROT_NONE);
}

void checkRedZones(const Block &block) {
  if (block.mapping.empty() || block.kind == Memory::Alias || isIdle())
    return;
  auto isIntact = [](const char *first, const char *last) {
    return first == last ||
           (*first == char(kRedZoneByte) && memcmp(first, first + 1, last - first - 1) == 0);
  };
  // Opening all blocks to look at one would make freeing them quadratic.
  bool opensPages = !global<Keys>().usable && global<Heap>().openScopes == 0;
  std::optional<DeviceAccess> access;
  if (opensPages)
    mprotect(block.guarded.data(), block.guarded.size(), PROT_READ);
  else
    access.emplace(kAllDevices);
  std::span<char> pages = innerPages(block);
  if (!isIntact(pages.data(), block.begin) ||
      !isIntact(block.begin + block.size, pages.data() + pages.size()))
    violation("something wrote outside the %zu bytes at %p", block.size, block.begin);
  if (opensPages)
    mprotect(block.guarded.data(), block.guarded.size(), PROT_NONE);
}

void release(Block *block) {
  if (block->pendingUses)
    violation("the %zu bytes at %p were released while queued work uses them", block->size,
              block->begin);
  checkRedZones(*block);
  account(*block, -1);
  Heap &heap = global<Heap>();
  if (std::span<char> mapping = block->mapping; !mapping.empty()) {
    mprotect(mapping.data(), mapping.size(), PROT_NONE);
    madvise(mapping.data(), mapping.size(), MADV_DONTNEED);
    heap.quarantine.push_back(mapping);
  }
  if (heap.quarantine.size() > kQuarantinedBlocks) {
    munmap(heap.quarantine.front().data(), heap.quarantine.front().size());
    heap.quarantine.pop_front();
  }
  heap.blocks.erase(heap.blocks.find(block->begin));
}

Block *findOverlap(const void *address, size_t size) {
  auto &blocks = global<Heap>().blocks;
  const char *first = static_cast<const char *>(address);
  auto next = blocks.upper_bound(first);
  if (next != blocks.begin() && std::prev(next)->second->holds(address, 1))
    return std::prev(next)->second.get();
  return next != blocks.end() && uintptr_t(next->first) - uintptr_t(first) < size
             ? next->second.get()
             : nullptr;
}

Block *findBlock(const void *address) { return findOverlap(address, 1); }

size_t freeDeviceBytes(int device) {
  return settings().memoryBytes - global<Heap>().usedBytes[device];
}

bool canPin(const void *address, size_t size, bool forWriting) {
  if (isIdle())
    return true;
  size_t offset = uintptr_t(address) % kPageSize;
  char *page = const_cast<char *>(static_cast<const char *>(address)) - offset;
  int advice = forWriting ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  // An empty range fails only on a kernel that lacks this advice, and so cannot tell.
  return madvise(page, offset + size, advice) == 0 || madvise(page, 0, advice) != 0;
}

const char *describeAddress(const void *address) {
  const Heap &heap = global<Heap>();
  for (auto &[begin, block] : heap.blocks) {
    if (!spanHolds(block->mapping, address))
      continue;
    if (block->kind == Memory::Alias)
      return "the device's alias of locked memory";
    return block->holds(address, 1) ? "device memory" : "the gap beside an allocation";
  }
  for (std::span<char> mapping : heap.quarantine)
    if (spanHolds(mapping, address))
      return "freed memory";
  return nullptr;
}

void setThreadAccess(DeviceSet devices) {
  threadAccess = devices;
  if (const Keys &keys = global<Keys>(); keys.usable)
    for (int device = 0; device < kMaxDevices; ++device)
      pkey_set(keys.ofDevice[device], devices & only(device) ? 0 : PKEY_DISABLE_ACCESS);
}

DeviceAccess::DeviceAccess(DeviceSet devices) : previous_(threadAccess) {
  setThreadAccess(devices);
  if (!global<Keys>().usable && global<Heap>().openScopes++ == 0)
    setAllGuardedPages(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  setThreadAccess(previous_);
  if (!global<Keys>().usable && --global<Heap>().openScopes == 0)
    setAllGuardedPages(PROT_NONE);
}

} // namespace ferry::fake

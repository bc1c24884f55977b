// The memory that a fake driver knows. Each block is a mapping of its own between two guard pages.
// New memory is poisoned, the slack around it is a red zone, and freed memory stays unmapped for a
// while. Device memory can be touched only under a DeviceAccess.
//
// The caller holds the driver's lock.
#pragma once

#include "test/drivers/common/driver.h"

#include <cstring>
#include <span>

namespace ferry::fake {

constexpr size_t kPageSize = 4096;
constexpr unsigned char kPoison = 0xA5;

// A set of devices, one bit each.
using DeviceSet = unsigned;
constexpr DeviceSet kAllDevices = (1u << kMaxDevices) - 1;
constexpr DeviceSet only(int device) { return 1u << device; }

enum class Memory {
  Device,
  Image,      // Device memory that holds a module's globals.
  Pinned,     // Host memory that the driver allocated.
  Managed,    // Likewise, but it counts as device memory.
  Registered, // The program's own memory.
  Alias,      // Addresses by which a device knows the program's memory. Nothing is behind them.
};

struct Block {
  Memory kind;
  int device;
  char *begin;
  size_t size;
  DeviceSet visibleTo;
  int pendingUses = 0;     // By work that has not finished.
  char *aliased = nullptr; // What an Alias stands for.
  bool isReadOnly = false;
  uint64_t pool = 0;       // The HSA pool that it came from.
  std::span<char> mapping; // With the guard pages.
  std::span<char> usable;  // Without them.
  std::span<char> guarded; // The pages that the host must not touch.

  bool isOnDevice() const { return kind == Memory::Device || kind == Memory::Image; }
  bool holds(const void *address, size_t bytes) const {
    size_t offset = uintptr_t(address) - uintptr_t(begin);
    return offset <= size && bytes <= size - offset;
  }
  // Where the bytes behind one of this block's addresses really are.
  char *resolve(const void *address) const {
    return (aliased ? aliased : begin) + (static_cast<const char *>(address) - begin);
  }
};

// The result has exactly this alignment, if it is less than a page. Device memory of a huge page or
// more starts on one, as the GPU libc's allocator expects of real drivers. Null: out of memory.
Block *allocate(Memory kind, int device, size_t size, size_t alignment);
// The range must overlap no block.
Block *registerRange(char *begin, size_t size, int device);
// Device memory in pages that the caller has mapped with no access.
Block *placeInPages(int device, std::span<char> pages);
// An Image block that the host can fill; guardPages then closes a part of it.
Block *allocateOpenImage(int device, size_t size, size_t alignment);
void guardPages(Block &block, std::span<char> pages);
// It is a violation to release a block that is in use or whose red zone has been written.
void release(Block *block);
void checkRedZones(const Block &block);

Block *findBlock(const void *address);
Block *findOverlap(const void *address, size_t size);
size_t freeDeviceBytes(int device);

// Whether the range is mapped with the access that pinning it needs.
bool canPin(const void *address, size_t size, bool forWriting);

// What a faulting address belongs to, or null if it is not the fake's.
const char *describeAddress(const void *address);

// Opens the memory of some devices for a scope. With protection keys that holds for this thread
// alone. Without them the pages are open to all threads while any such scope lasts.
class DeviceAccess {
public:
  explicit DeviceAccess(DeviceSet devices);
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess &) = delete;

private:
  DeviceSet previous_;
};

// For a new thread, which inherits the access of the one that made it. Needs no lock.
void setThreadAccess(DeviceSet devices);

template <class T> T load(const void *address) {
  T value;
  memcpy(&value, address, sizeof value);
  return value;
}

} // namespace ferry::fake

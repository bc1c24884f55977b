#include "test/drivers/common/virtual_memory.h"

#include <map>
#include <sys/mman.h>

namespace ferry::fake {
namespace {

struct VirtualMemory {
  struct Extent {
    size_t size;
    int device = -1; // A reservation has one once it is mapped.
  };

  Extent *reservationAt(const char *address, size_t size) {
    auto found = reservations.find(address);
    return found != reservations.end() && found->second.size == size ? &found->second : nullptr;
  }

  std::map<const char *, Extent> reservations;
  std::map<uint64_t, Extent> backings;
  uint64_t lastBacking = 0;
};

} // namespace

char *reserveAddresses(uintptr_t wanted, size_t size) {
  void *pages = mmap(reinterpret_cast<void *>(wanted), size, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    return nullptr;
  global<VirtualMemory>().reservations[static_cast<char *>(pages)] = {size};
  return static_cast<char *>(pages);
}

uint64_t createBacking(int device, size_t size) {
  auto &all = global<VirtualMemory>();
  if (size > freeDeviceBytes(device))
    return 0;
  all.backings[++all.lastBacking] = {size, device};
  return all.lastBacking;
}

bool mapBacking(const char *address, size_t size, uint64_t backing) {
  auto &all = global<VirtualMemory>();
  VirtualMemory::Extent *reservation = all.reservationAt(address, size);
  auto found = all.backings.find(backing);
  if (!reservation || reservation->device >= 0 || found == all.backings.end() ||
      found->second.size != size)
    return false;
  reservation->device = found->second.device;
  return true;
}

bool openMapping(char *address, size_t size, int device) {
  const VirtualMemory::Extent *reservation = global<VirtualMemory>().reservationAt(address, size);
  return reservation && reservation->device == device &&
         (findBlock(address) || placeInPages(device, {address, size}));
}

bool releaseBacking(uint64_t backing) {
  return global<VirtualMemory>().backings.erase(backing) != 0;
}

bool freeAddresses(char *address, size_t size) {
  const VirtualMemory::Extent *reservation = global<VirtualMemory>().reservationAt(address, size);
  if (!reservation || reservation->device >= 0)
    return false;
  global<VirtualMemory>().reservations.erase(address);
  return munmap(address, size) == 0;
}

} // namespace ferry::fake

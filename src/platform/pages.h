// Memory in whole pages, straight from the system. Thread-safe, and safe in a signal handler.
#pragma once

#include "platform/cpu/cpu.h"
#include "support/address.h"

#include <sys/mman.h>
#include <unistd.h>

namespace ferry {

/// 4, 16 or 64 KiB, as the kernel was built.
inline size_t pageSize() { return static_cast<size_t>(getpagesize()); }

template <typename Space> Address<Space> pageOf(Address<Space> address) {
  return address - (address.value() & (pageSize() - 1));
}

/// New pages of zeros, or null. `access` and `flags` are mmap's; munmap gives them back.
inline void *mapPages(size_t size, int access = PROT_READ | PROT_WRITE, int flags = MAP_PRIVATE) {
  void *pages = mmap(nullptr, size, access, flags | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

/// The same at exactly `address`, if nothing is there yet.
inline bool mapPagesAt(void *address, size_t size, int access = PROT_READ | PROT_WRITE) {
  void *pages = mmap(address, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages != address && pages != MAP_FAILED)
    munmap(pages, size);
  return pages == address;
}

/// Sets the access to every page that the bytes touch. On failure it sets errno.
inline bool protectPages(const void *begin, size_t size, int access) {
  HostAddress first = pageOf(HostAddress(begin));
  return mprotect(first.pointer(), HostAddress(begin) + size - first, access) == 0;
}

/// Asks for huge pages where they lie wholly within the bytes, which are about to be written.
inline void preferHugePages(HostRange written) {
  const size_t head = -written.begin.value() % kHugePageSize;
  if (written.size() >= head + kHugePageSize)
    madvise((written.begin + head).pointer(),
            (written.size() - head) / kHugePageSize * kHugePageSize, MADV_HUGEPAGE);
}

inline size_t physicalMemory() { return sysconf(_SC_PHYS_PAGES) * pageSize(); }

} // namespace ferry

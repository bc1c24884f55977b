// The tables that a program or library registers, in the layouts of clang 19 to 23.
#pragma once

#include "runtime/library.h"

#include "llvm/ADT/ArrayRef.h"

namespace ferry {

/// clang 20 and later.
struct OffloadEntry {
  uint64_t reserved;
  uint16_t version;
  uint16_t language;
  uint32_t flags;
  uintptr_t address;
  const char *name;
  uint64_t size;
  uint64_t data;
  const void *auxiliary;
};

/// The bit for `requires unified_shared_memory`.
inline constexpr uint64_t kRequiresSharedMemory = 0x8;

struct ImageDescriptor {
  const char *begin;
  const char *end;
  const std::byte *entriesBegin;
  const std::byte *entriesEnd;
};

struct LibraryDescriptor {
  int32_t imageCount;
  const ImageDescriptor *images;
  const std::byte *entriesBegin;
  const std::byte *entriesEnd;
};

/// Adds the symbols and requirements of an entry table. It follows none of the table's pointers.
Error decodeEntries(llvm::ArrayRef<std::byte> table, Library &library);

/// Images that no plugin knows are left out, as a program may hold some for other runtimes.
Expected<Library> decodeLibrary(const LibraryDescriptor &descriptor);

} // namespace ferry

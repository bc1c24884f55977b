#include "api/descriptor.h"

#include "support/message.h"

#include <cstring>

namespace ferry {
namespace {

/// clang 19.
struct ShortOffloadEntry {
  uintptr_t address;
  const char *name;
  uint64_t size;
  uint32_t flags;
  uint32_t data;
};

constexpr uint16_t kOpenMpEntry = 1;
constexpr uint16_t kCudaEntry = 2; // clang 20's kernels for -foffload-via-llvm.
constexpr uint32_t kLinkEntry = 0x1;
constexpr uint32_t kIndirectEntry = 0x8;
constexpr uint32_t kRequiresEntry = 0x10;
constexpr uint32_t kVirtualTableEntry = 0x20;

template <typename Entry> Entry readEntry(llvm::ArrayRef<std::byte> bytes) {
  Entry entry;
  std::memcpy(&entry, bytes.data(), sizeof entry);
  return entry;
}

/// Nothing marks the layout. A short `requires` entry also starts with zeros, but then a pointer
/// stands where the long one has three small numbers.
bool hasLongEntries(llvm::ArrayRef<std::byte> table) {
  if (table.empty() || table.size() % sizeof(OffloadEntry) != 0)
    return false;
  auto first = readEntry<OffloadEntry>(table);
  return first.reserved == 0 && first.version == 1 && first.language <= 8 && first.flags < 256;
}

Error addEntry(const OffloadEntry &entry, Library &library) {
  using Kind = LibrarySymbol::Kind;
  if (entry.language != kOpenMpEntry && !(entry.language == kCudaEntry && entry.size == 0))
    return Error::success();
  if (entry.language == kOpenMpEntry && (entry.flags & kRequiresEntry) != 0) {
    library.requiresSharedMemory |= (entry.data & kRequiresSharedMemory) != 0;
    return Error::success();
  }
  // LLVM's replay tool numbers its variables from 2, as it has no host copies of them.
  if (entry.address == 0 || (entry.size != 0 && entry.address < kSmallPageSize))
    return Error::success();
  // No object is that large, or lies that high.
  if (!entry.name || entry.address > PTRDIFF_MAX / 2 || entry.size > PTRDIFF_MAX / 2)
    return makeError(ErrorCode::InvalidImage, "the offload entry for {0} is damaged",
                     hex(entry.address));
  Kind kind = entry.size == 0 ? Kind::Kernel : Kind::Variable;
  if (kind == Kind::Variable && (entry.flags & kVirtualTableEntry) != 0)
    kind = Kind::VirtualTable;
  else if (kind == Kind::Variable && (entry.flags & kIndirectEntry) != 0)
    kind = Kind::IndirectFunction;
  else if (kind == Kind::Variable && (entry.flags & kLinkEntry) != 0)
    kind = Kind::VariablePointer;
  library.symbols.push_back({kind, HostAddress(entry.address), entry.size, entry.name});
  return Error::success();
}

} // namespace

Error decodeEntries(llvm::ArrayRef<std::byte> table, Library &library) {
  library.symbols.reserve(table.size() / sizeof(ShortOffloadEntry));
  if (hasLongEntries(table)) {
    for (; !table.empty(); table = table.drop_front(sizeof(OffloadEntry)))
      FERRY_TRY(addEntry(readEntry<OffloadEntry>(table), library));
    return Error::success();
  }
  if (table.size() % sizeof(ShortOffloadEntry) != 0)
    return makeError(
        ErrorCode::InvalidImage,
        "the table of offload entries has {0} bytes, which fits no layout of clang 19 to 23",
        table.size());
  for (; !table.empty(); table = table.drop_front(sizeof(ShortOffloadEntry))) {
    auto entry = readEntry<ShortOffloadEntry>(table);
    FERRY_TRY(addEntry({0, 1, kOpenMpEntry, entry.flags, entry.address, entry.name, entry.size,
                        entry.data, nullptr},
                       library));
  }
  return Error::success();
}

Expected<Library> decodeLibrary(const LibraryDescriptor &descriptor) {
  if (descriptor.imageCount < 0 || (descriptor.imageCount > 0 && !descriptor.images) ||
      descriptor.entriesEnd < descriptor.entriesBegin ||
      (descriptor.entriesEnd && !descriptor.entriesBegin))
    return makeError(ErrorCode::InvalidImage, "the library's offload descriptor is damaged");
  Library library{.key = &descriptor};
  FERRY_TRY(decodeEntries({descriptor.entriesBegin, descriptor.entriesEnd}, library));
  for (LibrarySymbol &symbol : library.symbols)
    if (symbol.kind == LibrarySymbol::Kind::Variable && symbol.size == sizeof(void *) &&
        llvm::StringRef(symbol.name).ends_with("_decl_tgt_ref_ptr"))
      symbol.kind = LibrarySymbol::Kind::VariablePointer;

  for (const ImageDescriptor &image : llvm::ArrayRef(descriptor.images, descriptor.imageCount)) {
    size_t size = image.begin && image.begin < image.end ? image.end - image.begin : 0;
    if (Expected<ImageTarget> target = identifyImage({image.begin, size}))
      library.images.push_back(std::move(*target));
    else
      warn("skipping a device image: " + takeFailure(target.takeError()).message);
  }
  return library;
}

} // namespace ferry

// The table of offload entries, in both layouts.
#include "api/descriptor.h"
#include "fuzzers.h"

namespace ferry::fuzz {

void entries(llvm::StringRef input) {
  constexpr size_t kShortestEntry = 32;
  llvm::StringRef table = copyToPageEnd(input);
  Library library;
  if (Error error =
          decodeEntries({reinterpret_cast<const std::byte *>(table.data()), table.size()}, library))
    FUZZ_CHECK(takeFailure(std::move(error)).code == ErrorCode::InvalidImage);
  FUZZ_CHECK(library.symbols.size() <= table.size() / kShortestEntry);
  for (const LibrarySymbol &symbol : library.symbols) {
    FUZZ_CHECK(symbol.name && symbol.address);
    FUZZ_CHECK(!HostRange::ofSize(symbol.address, symbol.size).wraps());
    FUZZ_CHECK((symbol.kind == LibrarySymbol::Kind::Kernel) == (symbol.size == 0));
  }
}

} // namespace ferry::fuzz

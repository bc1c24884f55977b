// Reads what Ferry needs from a 64-bit little-endian ELF image. The bytes are not trusted, and
// must outlive this object. Const methods are thread-safe.
#pragma once

#include "support/error.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace ferry {

struct ElfHeader {
  uint16_t machine = 0;
  uint8_t abiVersion = 0;
  uint32_t flags = 0;
};

struct ElfSymbol {
  uint64_t value = 0;
  uint64_t size = 0;
  uint16_t section = 0;
  bool isFunction = false;
};

Expected<ElfHeader> readElfHeader(llvm::StringRef bytes);

class ElfFile {
public:
  /// Indexes the symbols that the file defines, from its static and dynamic tables.
  static Expected<ElfFile> parse(llvm::StringRef bytes);

  llvm::StringRef bytes() const { return bytes_; }
  const llvm::DenseMap<llvm::StringRef, ElfSymbol> &symbols() const { return symbols_; }
  std::optional<ElfSymbol> findSymbol(llvm::StringRef name) const;

  /// The bytes that the file holds for `symbol`; empty if it starts out as zeros.
  Expected<llvm::StringRef> initialValue(const ElfSymbol &symbol) const;

private:
  llvm::StringRef bytes_;
  llvm::DenseMap<llvm::StringRef, ElfSymbol> symbols_;
};

} // namespace ferry

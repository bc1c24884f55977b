// What the CPU plugin reads from a shared object, and the edit that it makes before loading one.
// The bytes are not trusted, and must outlive this object. Const methods are thread-safe.
#pragma once

#include "support/address.h"
#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry::host {

class SharedObject {
public:
  /// Gives the address for an undefined symbol, or null to leave it to the loader.
  using Resolver = llvm::function_ref<Expected<DeviceAddress>(llvm::StringRef name)>;

  static Expected<SharedObject> parse(llvm::StringRef bytes);

  /// The dynamic symbol table, a part of the bytes.
  llvm::StringRef symbolTable() const { return symbols_; }
  /// A table to put in its place, which binds the object's own symbols to itself.
  Expected<std::string> bindSymbols(Resolver resolve) const;
  /// Whether the loader protects the data at `offset` from the base.
  bool isConstant(uint64_t offset) const;

private:
  llvm::StringRef symbols_;
  llvm::StringRef names_;
  std::vector<DeviceRange> constants_;
};

} // namespace ferry::host

// What the CPU plugin reads from a shared object, and the edit that it makes before loading one.
// The bytes are not trusted, and must outlive this object. Const methods are thread-safe.
#pragma once

#include "support/address.h"
#include "support/error.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace ferry::host {

class SharedObject {
public:
  /// Gives the address for an undefined symbol, or null to leave it to the loader.
  using Resolver = llvm::function_ref<DeviceAddress(llvm::StringRef name)>;

  /// An undefined symbol, and the pointers that the loader sets from it.
  struct Import {
    struct Slot {
      uint64_t offset;
      int64_t addend;
    };
    llvm::StringRef name;
    bool isOptional = false;
    llvm::SmallVector<Slot, 1> slots;
  };

  static Expected<SharedObject> parse(llvm::StringRef bytes);

  /// The dynamic symbol table, a part of the bytes.
  llvm::StringRef symbolTable() const { return symbols_; }
  /// A table to put in its place, which binds the object's own symbols to itself. What `resolve`
  /// leaves becomes imports(), and stays null if the loader does not find it. Call it once.
  std::string bindSymbols(Resolver resolve);
  llvm::ArrayRef<Import> imports() const { return imports_; }

  /// Whether the loader protects the data at `offset` from the base.
  bool isConstant(uint64_t offset) const;
  /// The arrays of functions that the loader calls, as offsets from the base.
  DeviceRange constructors() const { return constructors_; }
  DeviceRange destructors() const { return destructors_; }

private:
  llvm::StringRef symbols_;
  llvm::StringRef names_;
  /// By symbol number, until bindSymbols.
  std::vector<Import> imports_;
  std::vector<DeviceRange> constants_;
  DeviceRange constructors_;
  DeviceRange destructors_;
};

} // namespace ferry::host

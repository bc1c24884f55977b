// The variables of an ELF file, static ones too. The bytes are not trusted.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry {

struct ElfVariable {
  llvm::StringRef name;
  llvm::StringRef section;
  uint64_t address; ///< In the file's own terms.
  uint64_t size;
  bool isInWritableSection;
};

/// One that is in both symbol tables is visited twice.
Error forEachElfVariable(llvm::StringRef bytes,
                         llvm::function_ref<void(const ElfVariable &)> visit);

} // namespace ferry

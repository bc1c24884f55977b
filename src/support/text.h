// Text that comes from users: names in their programs, and files that they type.
#pragma once

#include "support/error.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace ferry {

/// `text`, with each byte that is not UTF-8 replaced.
std::string validText(llvm::StringRef text);
/// `text` as a JSON string, with its quotes.
std::string jsonString(llvm::StringRef text);
/// `text` with its control characters spelt out, so that no name can drive the terminal.
std::string printable(llvm::StringRef text);

/// In `pattern`, `*` stands for any text. All else is itself, as brackets are part of many names.
bool matches(llvm::StringRef pattern, llvm::StringRef text);

/// Visits each line of a file that is not empty, without its `#` comment and the spaces around it.
/// A failure gets the file's name and the line.
Error forEachTypedLine(llvm::StringRef path, llvm::function_ref<Error(llvm::StringRef)> visit);

} // namespace ferry

// Whose code an instruction is, and its source line. The checker's lock guards it.
#pragma once

#include "observers/check/report/call_stack.h"

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace ferry::check {

struct CodePlace {
  /// Without debug information, "module+0xOFFSET".
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
  std::string function;

  /// "file:line:column", as far as they are known, and with no folder.
  std::string describe() const;
};

// These run addr2line, so they are for findings only.
CodePlace placeOfCode(const void *instruction);
/// The program's own calls, the innermost first, with those that were inlined.
std::vector<CodePlace> placesOf(const CallStack &stack);
/// The same addresses may soon hold another library.
void forgetCodePlaces();

/// The innermost instruction outside the C library.
const void *outsideCLibrary(const CallStack &stack);
/// A sanitizer's runtime counts, as it has its own versions of the library's functions.
bool isCLibrary(llvm::StringRef path);
bool isFerryCode(const void *instruction);

/// The CPU plugin loads its images through their descriptors, so a module's path tells.
bool isCpuImage(llvm::StringRef path);
/// Whether the instruction, or any other address, belongs to an image on a CPU device.
bool isKernelCode(const void *instruction);

} // namespace ferry::check

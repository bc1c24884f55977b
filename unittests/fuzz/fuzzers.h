// The fuzzers, one for each family of input that Ferry parses. Each aborts if a parser breaks its
// promise; the sanitizers watch for the rest. Single-threaded.
#pragma once

#include "support/error.h"

#include "llvm/ADT/StringRef.h"

#include <cstdio>
#include <cstdlib>
#include <optional>

#define FUZZ_CHECK(condition)                                                                      \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      std::fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition);                \
      std::abort();                                                                                \
    }                                                                                              \
  } while (false)

namespace ferry::fuzz {

void images(llvm::StringRef input);
void entries(llvm::StringRef input);
void text(llvm::StringRef input);
void strided(llvm::StringRef input);
void profiles(llvm::StringRef input);
void records(llvm::StringRef input);

/// A copy that ends at most `alignment` - 1 bytes before a page that cannot be read, and lasts
/// until the next call. LLVM's libraries are not instrumented, so only this catches their reads.
llvm::StringRef copyToPageEnd(llvm::StringRef bytes, size_t alignment = 1);

/// The value, or nothing after a refusal, which must give a cause.
template <typename Value> std::optional<Value> accepted(Expected<Value> result) {
  if (result)
    return std::move(*result);
  FUZZ_CHECK(!takeFailure(result.takeError()).message.empty());
  return std::nullopt;
}

inline bool isPartOf(llvm::StringRef part, llvm::StringRef whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

} // namespace ferry::fuzz

// The olGet...Info and olGet...InfoSize pairs. Each is made from one function that gives the
// answer.
#pragma once

#include "api/offload/arguments.h"

#include "llvm/ADT/SmallString.h"

namespace ferry::ol {

/// An answer, as the bytes that the program gets.
using Info = llvm::SmallString<64>;

template <typename Value> Info valueInfo(Value value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are pointers.
  return llvm::StringRef(reinterpret_cast<const char *>(&value), sizeof value);
}
inline Info textInfo(llvm::StringRef text) { return {text, llvm::StringRef("", 1)}; }

template <auto answer> struct InfoPair;

template <typename Subject, typename Property, Expected<Info> (*answer)(Subject, Property)>
struct InfoPair<answer> {
  static Error value(Subject subject, Property property, Positive room, Required<void *> out) {
    FERRY_TRY_ASSIGN(Info info, answer(subject, property));
    if (room.value < info.size())
      return apiError(OL_ERRC_INVALID_SIZE, "`PropSize` is {0}, but the answer takes {1} bytes",
                      room.value, info.size());
    std::ranges::copy(info, static_cast<char *>(out.value));
    return Error::success();
  }

  static Error size(Subject subject, Property property, Required<size_t *> out) {
    FERRY_TRY_ASSIGN(Info info, answer(subject, property));
    *out.value = info.size();
    return Error::success();
  }
};

} // namespace ferry::ol

// A construct, or else a call of a routine. It outlives the library that it is in.
#pragma once

#include "observers/check/report/code_places.h"

namespace ferry::check {

struct Site {
  const CodePlace *place = nullptr;
  const void *returnAddress = nullptr;

  static Site ofCode(const void *instruction) {
    return {nullptr, static_cast<const char *>(instruction) + 1};
  }

  CodePlace find() const {
    if (place || !returnAddress)
      return place ? *place : CodePlace();
    return placeOfCode(static_cast<const char *>(returnAddress) - 1);
  }
  /// "at file:line".
  std::string describe() const {
    return place || returnAddress ? "at " + find().describe() : "at an unknown place";
  }
  /// Tells source lines apart, and is cheap.
  std::string key() const { return hex(place ? HostAddress(place) : HostAddress(returnAddress)); }
};

} // namespace ferry::check

// libomp's ident_t, which compilers pass to both runtimes: where a construct stands in the source.
#pragma once

#include <cstdint>

namespace ferry {

struct Ident {
  int32_t reserved = 0;
  int32_t flags = 2; ///< Made for the `__kmpc_` interface.
  int32_t reservedForTools = 0;
  int32_t length = 22;
  const char *source = ";unknown;unknown;0;0;;";
};

/// For Ferry's own calls to libomp.
inline constexpr Ident kNowhere;

inline const char *locationOf(const Ident *ident) { return ident ? ident->source : nullptr; }

} // namespace ferry

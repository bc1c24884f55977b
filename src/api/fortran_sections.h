// flang 22 passes an array section to `target update` as its first element and its total size, even
// if it has gaps, as `a(i,:)` has. In any construct, it gets the first element wrong if an
// allocatable or a pointer has a subscript before its last dimension.
#pragma once

#include "api/strided_decoder.h"

namespace ferry {

/// Depends only on what is constant in a directive: its names and types.
bool mayBeFortranSection(const MapArguments &arguments, uint32_t index);

/// The section that entry `index` names, or nothing if it is contiguous as far as can be told.
Expected<std::optional<StridedSection>> decodeFortranSection(const MapArguments &arguments,
                                                             uint32_t index);

/// Whether the entry has such a subscript. This too is constant in a directive.
bool mayStartElsewhere(const MapArguments &arguments, uint32_t index);
Expected<HostAddress> startOfFortranSection(const MapArguments &arguments, uint32_t index);

} // namespace ferry

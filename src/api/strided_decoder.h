// The descriptor of a strided `target update`, which differs between compilers and has no version.
#pragma once

#include "mapping/item.h"
#include "mapping/strided.h"

namespace ferry {

struct StridedSection {
  HostRange hull;
  Grid grid{0};
};

/// Decodes entry `index`, which has kStridedType. It reads no further than a valid descriptor that
/// begins like this one would reach.
Expected<StridedSection> decodeStrided(const Construct &construct, uint32_t index);

} // namespace ferry

// A `target update` that may have strided sections.
#pragma once

#include "mapping/session.h"

namespace ferry {

/// Takes the place of `session.update()`. Nothing is copied if any section is refused.
[[gnu::noinline]] Error updateWithStrides(MapSession &session, const Construct &construct);

} // namespace ferry

#pragma once

namespace ferry {

/// Subscribes the listeners that the settings ask for. Call it once, before any construct.
void installObservers();

} // namespace ferry

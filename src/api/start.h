#pragma once

namespace ferry {

/// Reads the settings and sets up the observers, once. Registration calls it.
void startRuntime();

} // namespace ferry

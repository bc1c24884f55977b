// For the parts of the ABI that changed with no version field of their own. Thread-safe.
#pragma once

namespace ferry {

/// Whether clang 23 or later built the module. It calls the dynamic loader.
bool isFromClang23(const void *addressInModule);

} // namespace ferry

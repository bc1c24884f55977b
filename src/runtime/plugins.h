#pragma once

#include "plugins/common/plugin.h"

namespace ferry {

/// Every plugin, GPUs first. Asking for them opens no driver.
llvm::ArrayRef<Plugin *> allPlugins();

} // namespace ferry

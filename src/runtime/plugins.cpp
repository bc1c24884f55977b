#include "runtime/plugins.h"

#include "plugins/amdgpu/plugin.h"
#include "plugins/cuda/plugin.h"
#include "plugins/host/plugin.h"

namespace ferry {

// Weak, so that a test can put its mock under the whole runtime.
[[gnu::weak]] llvm::ArrayRef<Plugin *> allPlugins() {
  static const std::array plugins{&cuda::plugin(), &amdgpu::plugin(), &host::plugin()};
  return plugins;
}

} // namespace ferry

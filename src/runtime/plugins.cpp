#include "runtime/plugins.h"

#include "plugins/amdgpu/plugin.h"
#include "plugins/cuda/plugin.h"
#include "plugins/host/plugin.h"

namespace ferry {

llvm::ArrayRef<Plugin *> allPlugins() {
  static const std::array plugins{&cuda::plugin(), &amdgpu::plugin(), &host::plugin()};
  return plugins;
}

} // namespace ferry

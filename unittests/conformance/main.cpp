// What every plugin promises, tested on one of them.
//
//   conformance host|cuda|amdgpu IMAGE [GoogleTest options]
//
// IMAGE is Inputs/kernels.c compiled for that target. LD_LIBRARY_PATH decides whether the driver is
// a fake or the real one.
#include "plugins/amdgpu/plugin.h"
#include "plugins/cuda/plugin.h"
#include "plugins/host/plugin.h"
#include "unittests/conformance/fixture.h"

int main(int argc, char **argv) {
  using namespace ferry;
  testing::InitGoogleTest(&argc, argv);
  llvm::StringRef target = argc == 3 ? argv[1] : "";
  Plugin *plugin = target == "host"     ? &host::plugin()
                   : target == "cuda"   ? &cuda::plugin()
                   : target == "amdgpu" ? &amdgpu::plugin()
                                        : nullptr;
  if (!plugin) {
    llvm::errs() << "usage: conformance host|cuda|amdgpu IMAGE [GoogleTest options]\n";
    return 2;
  }
  auto image = llvm::MemoryBuffer::getFile(argv[2]);
  if (!image) {
    llvm::errs() << argv[2] << ": " << image.getError().message() << "\n";
    return 2;
  }
  if (plugin->devices().empty()) {
    llvm::errs() << "there is no " << target << " device: " << plugin->whyNoDevices() << "\n";
    return 1;
  }
  llvm::outs() << "Testing " << plugin->devices().front()->properties().name << "\n";
  llvm::outs().flush();
  Conformance::plugin = plugin;
  Conformance::imageBytes = (*image)->getBuffer();
  return RUN_ALL_TESTS();
}

#include "api/compiler_version.h"

#include "runtime/registry.h"
#include "support/module.h"

#include "llvm/Support/Endian.h"

namespace ferry {

bool isFromClang23(const void *addressInModule) {
  constexpr size_t kLongestWrapper = 4096;
  HostRange module = moduleOf(addressInModule).memory;
  const char *image = nullptr;
  Registry::instance().forEachLibrary([&](const Library &library) {
    if (module.contains(HostAddress(library.key)) && !library.images.empty())
      image = library.images.front().bytes.data();
  });
  HostRange segment = moduleOf(image).segment;
  if (segment.empty())
    return false;
  size_t before = std::min(kLongestWrapper, HostAddress(image) - segment.begin);
  llvm::StringRef version = llvm::StringRef(image - before, before).rsplit(kWrapperMagic).second;
  return version.size() >= sizeof(uint32_t) && llvm::support::endian::read32le(version.data()) >= 2;
}

} // namespace ferry

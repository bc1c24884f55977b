#include "test/drivers/cuda/compiled_images.h"

#include "test/drivers/common/driver.h"
#include "test/drivers/common/memory.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"

#include <fstream>

namespace ferry::fake::cuda {

std::vector<const char *> cubinsInFatBinary(const char *image) {
  constexpr uint32_t kMagic = 0xba55ed50;
  constexpr uint16_t kCubin = 2;
  std::vector<const char *> cubins;
  if (load<uint32_t>(image) != kMagic)
    return cubins;
  // The file and each entry start with a header that gives its own size and its body's.
  const char *entry = image + load<uint16_t>(image + 6);
  for (const char *end = entry + load<uint64_t>(image + 8); entry < end;) {
    const char *body = entry + load<uint32_t>(entry + 4);
    if (load<uint16_t>(entry) == kCubin)
      cubins.push_back(body);
    entry = body + load<uint64_t>(entry + 8);
  }
  return cubins;
}

Assembled assemblePtx(std::string_view text, int computeCapability) {
  llvm::SmallString<128> folder;
  if (settings().ptxas.empty() || llvm::sys::fs::createUniqueDirectory("fake-ptx", folder))
    violation("PTX needs FAKE_DRIVER_PTXAS and a temporary folder");
  std::string source = (folder + "/in.ptx").str(), cubin = (folder + "/out").str(),
              log = (folder + "/log").str(), arch = "-arch=sm_" + std::to_string(computeCapability);
  std::ofstream(source) << text;
  llvm::sys::ExecuteAndWait(settings().ptxas, {"ptxas", arch, source, "-o", cubin}, std::nullopt,
                            {std::nullopt, std::nullopt, llvm::StringRef(log)});
  auto read = [](const std::string &path) {
    std::ifstream file(path);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  Assembled result{read(cubin), read(log)};
  std::ignore = llvm::sys::fs::remove_directories(folder);
  return result;
}

} // namespace ferry::fake::cuda

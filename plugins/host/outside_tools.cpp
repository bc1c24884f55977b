#include "plugins/host/outside_tools.h"

#include "support/immortal.h"
#include "support/message.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <sys/statvfs.h>

extern "C" [[gnu::weak]] void __asan_init();

namespace ferry::host {
namespace {

class HeapBlocks final : public BlockSource {
public:
  DeviceAddress take(size_t size, size_t alignment) override {
    void *block = nullptr;
    return DeviceAddress(posix_memalign(&block, alignment, size) == 0 ? block : nullptr);
  }
  void giveBack(DeviceRange block) override { std::free(block.begin.pointer()); }
};

bool isPreloaded(llvm::StringRef library) {
  return llvm::StringRef(std::getenv("LD_PRELOAD")).contains(library);
}

bool isUnderMemoryTool() {
#ifdef __SANITIZE_ADDRESS__
  return false; // Such a build is there to test Ferry's own allocator.
#else
  return __asan_init || isPreloaded("vgpreload_memcheck");
#endif
}

} // namespace

void showBlocksToMemoryTools(Allocator &allocator) {
  if (isUnderMemoryTool())
    allocator.prefer(immortal<HeapBlocks>());
}

int makeFileForTools(std::string &nameToRemoveOnceLoaded) {
  llvm::SmallString<128> folder(settings().imageFolder), path;
  if (const char *perfs = std::getenv("PERF_BUILDID_DIR"); perfs && folder.empty())
    llvm::sys::path::append(folder, perfs, "ferry");
  const bool isKept = !folder.empty();
  if (!isKept && !isPreloaded("vgpreload_core"))
    return -1;
  if (!isKept)
    llvm::sys::path::system_temp_directory(true, folder);
  int made = -1;
  struct statvfs system{};
  if (llvm::sys::fs::create_directories(folder) || statvfs(folder.c_str(), &system) != 0 ||
      (system.f_flag & ST_NOEXEC) != 0 ||
      llvm::sys::fs::createUniqueFile(folder + "/ferry-image-%%%%%%%%.so", made, path))
    warn(format("cannot load a CPU image from '{0}', so tools will not name its kernels; set "
                "FERRY_IMAGE_FOLDER to a folder in which programs can be written and run",
                folder));
  else if (!isKept)
    nameToRemoveOnceLoaded = path.str();
  return made;
}

} // namespace ferry::host

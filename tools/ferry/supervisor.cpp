#include "supervisor.h"

#include "platform/subprocess.h"
#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

namespace ferry::tool {
namespace {

namespace fs = llvm::sys::fs;

/// A launcher's ranks may be on other machines, which share only the working folder.
Expected<std::string> makeVerdictFile(llvm::StringRef name) {
  const bool isLauncher = llvm::any_of(
      std::array{"mpirun", "mpiexec", "srun", "jsrun", "aprun", "flux"},
      [&](const char *each) { return llvm::sys::path::filename(name).starts_with(each); });
  llvm::SmallString<128> path;
  if (isLauncher && !fs::createUniqueFile(".ferry-check-%%%%%%%%", path) &&
      !fs::make_absolute(path))
    return path.str().str();
  if (std::error_code problem = fs::createTemporaryFile("ferry-check", "", path))
    return makeError(ErrorCode::InvalidArgument, "cannot make a temporary file: {0}; set TMPDIR",
                     problem.message());
  return path.str().str();
}

} // namespace

Expected<int> superviseCheck(llvm::StringRef name, llvm::StringRef whyNeverLoaded,
                             llvm::function_ref<Expected<int>()> become) {
  FERRY_TRY_ASSIGN(std::string path, makeVerdictFile(name));
  setenv("FERRY_CHECK_VERDICTS", path.c_str(), true);
  std::string verdicts;
  const std::optional<int> status = forkAndStandIn([&] {
    if (auto file = llvm::MemoryBuffer::getFileAsStream(path))
      verdicts = (*file)->getBuffer();
    unlink(path.c_str());
  });
  if (!status)
    return become();
  if (*status != 0)
    return *status;
  if (verdicts.empty())
    return makeError({ErrorCode::NotFound,
                      format("nothing was checked, as '{0}' never loaded Ferry", name),
                      {whyNeverLoaded.str()}});
  return verdicts.contains("failed") ? EXIT_FAILURE : 0;
}

} // namespace ferry::tool

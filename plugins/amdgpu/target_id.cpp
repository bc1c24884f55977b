#include "plugins/amdgpu/target_id.h"

#include "llvm/ADT/StringExtras.h"

namespace ferry::amdgpu {

llvm::StringRef targetIdOfIsa(llvm::StringRef isaName) {
  auto [triple, id] = isaName.split("--");
  return id.empty() ? triple : id;
}

Error checkTargetId(llvm::StringRef image, llvm::ArrayRef<std::string> agentTargets) {
  auto [processor, modes] = image.split(':');
  std::string remedy;
  for (llvm::StringRef target : agentTargets) {
    if (target.split(':').first != processor)
      continue;
    bool fits = true;
    for (llvm::StringRef mode : llvm::split(modes, ':')) {
      if (mode.empty() || llvm::is_contained(llvm::split(target, ':'), mode))
        continue;
      fits = false;
      if (mode.starts_with("xnack") && target.contains("xnack"))
        remedy = format("; run with HSA_XNACK={0}", mode.ends_with("+") ? 1 : 0);
    }
    if (fits)
      return Error::success();
  }
  return makeError(ErrorCode::InvalidImage, "the image is for {0}, and the device is {1}{2}",
                   image.str(), agentTargets.front(), remedy);
}

} // namespace ferry::amdgpu

// Finding the programs that compile bitcode, and running them. No shell is involved.
#pragma once

#include "plugins/common/image_target.h"

namespace ferry {

struct JitTools {
  std::string opt;
  std::string llc;
  /// Turns llc's output into an image: ptxas, ld.lld, or for a CPU clang.
  std::string linker;

  /// Changes when any of them is replaced, and is known without running one.
  std::string identity() const;
};

/// The sets to try for bitcode from LLVM `version`, best first; never none. That version's own
/// come first, since later ones do not read all earlier GPU bitcode correctly.
Expected<std::vector<JitTools>> findJitTools(DeviceKind kind, uint32_t version);

/// A private folder for the files between the tools, removed with this object.
class JitWorkshop {
public:
  JitWorkshop() = default;
  ~JitWorkshop();
  JitWorkshop(const JitWorkshop &) = delete;
  JitWorkshop &operator=(const JitWorkshop &) = delete;

  Error create();
  /// These give the path of the file that they made. A tool is told it with -o.
  Expected<std::string> write(llvm::StringRef name, llvm::StringRef bytes) const;
  Expected<std::string> run(const std::string &tool, std::vector<std::string> arguments,
                            llvm::StringRef output) const;

private:
  std::string folder_;
};

Expected<std::string> readWholeFile(const std::string &path);
Error writeWholeFile(const std::string &path, llvm::StringRef bytes);

} // namespace ferry

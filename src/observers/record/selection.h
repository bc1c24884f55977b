// Which launches FERRY_RECORD_KERNEL and FERRY_RECORD_LAUNCH choose. Not thread-safe.
#pragma once

#include "activity/construct.h"
#include "plugins/common/image.h"

#include "llvm/ADT/StringMap.h"

namespace ferry::record {

/// "file:line", or without debug information "function:line".
std::string placeOf(const Construct &construct, const Kernel &kernel);

class Selection {
public:
  /// Counts a launch, and says whether to record it.
  bool takes(const Construct &construct, const Kernel &kernel);
  /// A message if there were launches and none was taken, or else nothing.
  std::string whyNoneIsTaken() const;

private:
  struct Launches {
    std::string place;
    bool isMatch = false;
    uint64_t count = 0;
  };

  llvm::StringMap<Launches> byKernel_;
  bool hasTaken_ = false;
};

} // namespace ferry::record

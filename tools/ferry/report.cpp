#include "commands.h"

namespace ferry::tool {

Expected<int> reportProfiles(const Request &) {
  return makeError(ErrorCode::Unsupported, "this build cannot read profiles");
}

} // namespace ferry::tool
